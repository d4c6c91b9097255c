"""Results on disk: finished ones, and the journal of a run that is under way."""
