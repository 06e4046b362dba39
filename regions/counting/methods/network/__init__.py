"""Counts for ReLU networks: cut the domain by one unit after another, depth first."""

from softdeep.regions.counting.methods.network.layers import Layers
from softdeep.regions.counting.methods.network.points import count_at_points
from softdeep.regions.counting.methods.network.programs import inner_point
from softdeep.regions.counting.methods.network.search import NetworkCount, count_cells, neighbours
