"""Slips in Kiwaki's paper that leave its theorems standing."""
