"""From a model to its likelihood, simulation and hidden states. `protocol.py` is the way in."""
