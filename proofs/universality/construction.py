"""An RBM for any distribution, from edges of the cube that cover its support."""

import math

import networkx as nx
import numpy as np

from softdeep import regions
from softdeep.files import Array, InputError, Numbers, shown, to_exact
from softdeep.proofs.universality.targets import Target
from softdeep.regions import Machine

# Parameters reach a few thousand, so rounding them to floats moves the divergence by about 1e-12.
MIN_EPSILON = 1e-9

# The number of an edge's lower end, and the axis along which it runs.
Edge = tuple[int, int]


def universal_rbm(probabilities: Numbers, epsilon: float = 1e-3) -> Machine:
    """Return an RBM with KL(target ‖ RBM) < `epsilon` nats, for any distribution on n ≤ 14 bits.

    It has k − 1 ≤ 2^(n−1) − 1 hidden units, where k is the least number of edges of the cube that
    cover the support. That number is Montúfar and Ay's (arXiv:1005.1593). It is enough, and often
    far more than is needed. `kl_divergence` measures the result.

    Parameters
    ----------
    probabilities
        2^n numbers that add up to 1, zeros allowed. In entry i, unit j is bit j of i.
    epsilon
        At least 1e-9.

    Returns
    -------
    Machine
        In floats.

    Examples
    --------
    >>> machine = universal_rbm([0.5, 0, 0, 0.5])
    >>> machine.n_hidden, regions.probability(machine, [[0, 0], [1, 0], [1, 1]]).round(3).tolist()
    (1, [0.5, 0.0, 0.5])
    """
    target, exact = Target.of(probabilities), to_exact(epsilon, "epsilon")
    if exact < MIN_EPSILON * (1 - 1e-9):
        raise InputError(f"epsilon must be at least {MIN_EPSILON:g}, got {shown(epsilon)}")
    # Before normalising, the RBM is at least the target everywhere. Four kinds of excess, each of
    # total mass `spare` at most, keep its sum below exp(epsilon).
    log_spare = math.log(min(exact, 1) / 4)
    first, *others = edge_cover(target)
    ends = np.maximum(target.logs[_ends(first)], log_spare)
    visible_bias, constant = _ridge(target, first, ends, log_spare - math.log(target.n_bits))
    if not others:
        return Machine((target.n_bits,), biases=[visible_bias])
    log_share = log_spare - math.log(1 + len(others))
    missing = target.logs - (target.states @ visible_bias + constant)
    gains = _gains(missing, first, others, log_share)
    log_decay = min(0.0, log_share - gains.max())
    units = [_ridge(target, edge, g, log_decay) for edge, g in zip(others, gains, strict=True)]
    weights, hidden_bias = map(np.array, zip(*units, strict=True))
    return regions.rbm(weights, visible_bias, hidden_bias)


def edge_cover(target: Target) -> list[Edge]:
    """Return the fewest edges that touch every state of the support.

    They are a largest matching inside the support, and one more for each state that it misses.
    """
    support = target.support.tolist()
    graph = nx.empty_graph(support)
    steps = ((u, u ^ 1 << axis) for u in support for axis in range(target.n_bits))
    graph.add_edges_from([step for step in steps if step[1] in graph])
    partners = nx.bipartite.maximum_matching(graph, [u for u in support if u.bit_count() % 2])
    pairs = {tuple(sorted((u, partners.get(u, u ^ 1)))) for u in support}
    return sorted((low, (low ^ high).bit_length() - 1) for low, high in pairs)


def _ends(edge: Edge) -> list[int]:
    return [edge[0], edge[0] | 1 << edge[1]]


def _gains(missing: Array, first: Edge, others: list[Edge], log_least: float) -> Array:
    """Return the log of each unit's gain at its two ends. Where edges meet, the first gains."""
    missing = missing.copy()
    missing[_ends(first)] = -np.inf
    gains = np.zeros((len(others), 2))
    for row, edge in zip(gains, others, strict=True):
        row[:], missing[_ends(edge)] = missing[_ends(edge)], -np.inf
    return np.where(gains > -np.inf, gains, log_least)


def _ridge(target: Target, edge: Edge, ends: Array, log_decay: float) -> tuple[Array, float]:
    """Return (w, c) such that w·v + c is `ends` on the edge, and falls with each step off it."""
    corner = edge[0] >> np.arange(target.n_bits) & 1
    weights = (1.0 - 2 * corner) * log_decay
    weights[edge[1]] = ends[1] - ends[0]
    return weights, float(ends[0] - weights @ corner)
