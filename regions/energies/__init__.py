"""Energies by exact enumeration, with unconnected units summed out."""
