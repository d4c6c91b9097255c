"""From a lab's files, or a DataFrame, to a trial table."""
