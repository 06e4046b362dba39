"""Sampling, training and evaluating Boltzmann machines, in NumPy."""
