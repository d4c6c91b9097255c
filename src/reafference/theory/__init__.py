"""Mathematics that needs no trials: cue fusion, information, Kalman filters and aligned maps."""
