"""Stochastic maximum likelihood with centering and soft-deep regularisation."""
