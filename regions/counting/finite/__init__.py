"""Counts over finitely many points."""
