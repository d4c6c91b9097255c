"""Models of how cues are combined and recalibrated."""
