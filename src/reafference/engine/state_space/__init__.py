"""The engine of learners: a Kalman filter and its relatives, over hidden states."""
