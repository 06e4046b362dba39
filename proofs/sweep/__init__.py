"""Sweeps: many counts, searches or training runs from one small file, on many processes."""
