"""Kiwaki's numbered statements, on Rⁿ."""
