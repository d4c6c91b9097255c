"""Fitting, intervals and comparison, written once for every family of models."""
