"""Plots of any machine, and the geometry that they share with the explorer."""
