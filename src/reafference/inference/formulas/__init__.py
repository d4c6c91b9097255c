"""What parameters depend on: `formula` and `vary`, from their text to design matrices."""
