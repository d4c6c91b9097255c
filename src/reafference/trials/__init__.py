"""Files to validated trial tables, and schedules. Nothing here knows of models."""
