"""Data sets: generated, read from files, or fetched by name."""
