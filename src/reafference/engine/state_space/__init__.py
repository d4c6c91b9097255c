"""The engine of learners: Kalman filtering and smoothing of state-space models, and EM."""
