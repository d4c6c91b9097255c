"""Before an experiment: recovery and design, from known parameters."""
