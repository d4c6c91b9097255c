"""How far to trust a fit: intervals, what is not determined, and predictive checks."""
