"""The published experiments, as scripts on the public API."""
