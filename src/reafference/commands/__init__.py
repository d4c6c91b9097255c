"""The commands. Each is one call in Python, and imports nothing heavy until it runs."""
