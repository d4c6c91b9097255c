"""What is done to reaches before a fit: outliers, baselines, cycles and deleted trials."""
