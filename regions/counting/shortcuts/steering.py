"""Independent visible weights: a point can give each unit with a slope an overwhelming input.

Every choice for those units is then a region, and no two choices share a slope.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array, integer_product, to_integers
from softdeep.regions.counting.core import linear
from softdeep.regions.counting.core.problem import Point, Problem, Tally
from softdeep.regions.energies.enumeration import Enumeration
from softdeep.regions.energies.minimum import Minimiser

# In a box the test inverts a matrix of this order exactly.
_MAX_UNITS_IN_BOX = 64

# Returns a point of the domain at which the units with a slope get these inputs.
Steer = Callable[[Array], Point]


def count_if_steerable(problem: Problem) -> Tally | None:
    """Return the count 2^(units with a slope), or None if this argument does not show it.

    In a problem without walls, the slopes' columns must be independent.
    """
    sloped = np.flatnonzero(problem.sloped)
    if len(sloped) > problem.dimension:
        return None
    slopes, bias = problem.slopes[sloped], problem.bias[sloped]
    reach = abs(problem.score.between(sloped, problem.score.coupled)).sum(axis=1) + 1
    steer = _in_box(problem, slopes, bias, reach) if len(problem.walls) else _in_space(slopes, bias)
    if steer is None:
        return None

    def find(number: int) -> tuple[Array, Point]:
        state = np.zeros(problem.n_units, np.uint8)
        state[sloped] = [number >> shift & 1 for shift in range(len(sloped) - 1, -1, -1)]
        state[~problem.sloped] = _best_of_the_rest(problem, state)
        return state, steer(np.where(state[sloped], reach, -reach))

    method = "independent visible weights" if len(sloped) else "constant"
    return Tally(1 << len(sloped), 1 << len(sloped), method, find)


def _in_space(slopes: Array, bias: Array) -> Steer:
    def steer(inputs: Array) -> Point:
        numerators, denominator = linear.solve(slopes, (inputs - bias)[:, None])
        return [Fraction(x, denominator) for x in numerators[:, 0]]

    return steer


def _in_box(problem: Problem, slopes: Array, bias: Array, reach: Array) -> Steer | None:
    """Move from the centre by least squares, if that stays inside for all inputs within `reach`."""
    if len(slopes) > _MAX_UNITS_IN_BOX or len(linear.pivot_columns(slopes)) < len(slopes):
        return None
    low, high = np.array([problem.limits(axis) for axis in range(problem.dimension)], object).T
    # The box is (centre + half × u) / scale for |u| < 1, and scale × input = matrix u + offset.
    (centre, half), scale = to_integers(np.array([high + low, high - low]) / 2)
    matrix, offset = slopes * half, slopes @ centre + scale * bias
    inverse, denominator = linear.solve(integer_product(matrix, matrix.T), matrix)
    if (abs(offset @ inverse) + scale * reach @ abs(inverse) >= denominator).any():
        return None

    def steer(inputs: Array) -> Point:
        numerators = centre * denominator + half * ((scale * inputs - offset) @ inverse)
        return [Fraction(x, scale * denominator) for x in numerators]

    return steer


def _best_of_the_rest(problem: Problem, state: Array) -> Array:
    others, on = np.flatnonzero(~problem.sloped), np.flatnonzero(state)
    rest = problem.select(others, others[:0]).score
    rest = replace(rest, bias=rest.bias + problem.score.between(others, on).sum(axis=1))
    minimiser = Minimiser(Enumeration(rest, 1, "minimising the energy"), exact=True)
    return np.asarray(minimiser.states(np.zeros((1, 0)))[0])
