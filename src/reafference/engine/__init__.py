"""From a model to compiled simulation, likelihood and hidden states."""
