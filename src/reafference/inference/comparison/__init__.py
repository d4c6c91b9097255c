"""Model comparison: information criteria, cross-fitting and held-out prediction."""
