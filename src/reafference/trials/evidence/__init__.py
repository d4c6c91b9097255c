"""What the columns that no setting names seem to be, by what they hold and what they are called."""
