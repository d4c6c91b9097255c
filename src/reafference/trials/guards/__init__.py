"""Checks that stop a table which is well formed but would give a wrong fit."""
