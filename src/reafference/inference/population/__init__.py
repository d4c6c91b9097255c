"""Many people together: joint fits, and means and differences across people."""
