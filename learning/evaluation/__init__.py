"""Likelihoods: exact where that is cheap, and by AIS and mean field elsewhere."""
