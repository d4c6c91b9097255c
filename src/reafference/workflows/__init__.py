"""Whole jobs, from files to a folder. Each command is one of these."""
