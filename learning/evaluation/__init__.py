"""Likelihoods: exact where that is cheap, and by AIS and mean field elsewhere."""

from softdeep.learning.evaluation.mean_field import mean_field_bounds
