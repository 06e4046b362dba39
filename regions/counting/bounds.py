"""Quick, proven bounds for a count that did not finish."""

from contextlib import suppress

import numpy as np

from softdeep.regions.arrays import Array, approximately, integer_product
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.problem import Problem
from softdeep.regions.counting.finite.census import take_census
from softdeep.regions.counting.shortcuts.arrangement import most_chambers
from softdeep.regions.errors import TooLargeError
from softdeep.regions.machines.graph import split_unconnected

_SAMPLE_SECONDS = 0.25
_SAMPLE_TERMS = 1_000_000


def structural_upper_bound(problem: Problem) -> int:
    """Return a bound from the pattern of the weights alone.

    Regions have distinct slopes, so there are at most 2^(units with a slope). Also, once all other
    units are fixed, any k mutually unconnected ones form an RBM, with Zaslavsky's bound.
    """
    coupled = problem.score.coupled
    unconnected = np.ones(problem.n_units, dtype=bool)
    for _, rest in split_unconnected(problem.score.couplings != 0):
        unconnected[coupled[rest]] = False
    as_rbm = most_chambers(int((unconnected & problem.sloped).sum()), problem.dimension)
    return min(1 << int(problem.sloped.sum()), as_rbm << int((~unconnected).sum()))


def sampled_lower_bound(problem: Problem) -> int:
    """Return a number of regions that certainly exist, from a moment's sampling."""
    random = np.random.default_rng(0)
    size = min(20_000, _SAMPLE_TERMS // problem.slopes.size + 2)
    seen = 1
    with suppress(TooLargeError):
        points = _inner_points(problem, size, random)
        seen = len(take_census(problem.score, [points], size, Budget(_SAMPLE_SECONDS)).alone)
    if len(problem.walls):
        return seen
    # Far enough along a ray, each sloped unit follows the sign of its slope, and different signs
    # give different slopes. Independent rows, one for each coordinate, allow every choice of signs.
    rays = random.integers(-1 << 20, 1 << 20, (size, problem.dimension))
    along = integer_product(rays, problem.slopes[problem.sloped].T)
    signs = along[(along != 0).all(axis=1)] > 0
    return max(seen, 1 << problem.dimension, len(np.unique(np.vstack([signs, ~signs]), axis=0)))


def _inner_points(problem: Problem, size: int, random: np.random.Generator) -> Array:
    """Return random points strictly between the walls."""
    shape = (size, problem.dimension)
    if not len(problem.walls):
        reach = abs(problem.bias).sum() + abs(problem.score.couplings).sum() + 1
        scale = np.array(reach, object) // abs(problem.slopes).sum() + 1
        spread = np.nan_to_num(approximately(np.array(scale, object)), nan=1e300).clip(max=1e300)
        return np.asarray(
            random.normal(size=shape) * spread * 10 ** random.uniform(-1, 1, (size, 1))
        )
    low, high = np.array([problem.limits(axis) for axis in range(shape[1])], dtype=object).T
    points: Array = low + (high - low) / (1 << 20) * random.integers(1, 1 << 20, shape)
    return points
