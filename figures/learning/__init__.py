"""Figures of training runs, and of the study."""
