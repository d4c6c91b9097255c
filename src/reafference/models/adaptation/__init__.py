"""Models of how reaches adapt."""
