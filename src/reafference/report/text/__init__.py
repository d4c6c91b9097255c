"""The report's sentences, and models described in words or LaTeX."""
