"""Hierarchical fits: the posterior of a population and its people, by Markov chain Monte Carlo."""
