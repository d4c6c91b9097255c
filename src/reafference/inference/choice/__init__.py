"""Which model: criteria, random effects and held-out prediction."""
