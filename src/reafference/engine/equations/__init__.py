"""A model's equations as LaTeX, derived by running its own code on symbols."""
