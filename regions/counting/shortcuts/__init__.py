"""Quicker methods for problems with a special structure."""
