"""Independent visible weights: a point can give each unit with a slope an overwhelming input.

Every choice for those units is then a region, and no two choices share a slope.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import integer_product, to_integers
from softdeep.regions.counting import linear
from softdeep.regions.counting.problem import PartCount, Point, Problem
from softdeep.regions.energies import Minimiser

# In a box the test inverts a matrix of this order exactly.
_MAX_UNITS_IN_BOX = 64


@dataclass(frozen=True)
class SignPatterns:
    """A region for each choice of the `sloped` units; an input of `reach` outweighs the others.

    In a box, ``(origin + inputs @ directions) / denominator`` is a point with those inputs.
    """

    problem: Problem
    sloped: Array
    reach: Array
    to_point: tuple[Array, Array, int] | None

    def _signs(self, i: int) -> list[int]:
        return [i >> shift & 1 for shift in range(len(self.sloped) - 1, -1, -1)]

    def state(self, i: int) -> Array:
        problem, state = self.problem, np.zeros(self.problem.n_units, np.uint8)
        state[self.sloped] = self._signs(i)
        others, on = np.flatnonzero(~problem.sloped), np.flatnonzero(state)
        rest = problem.select(others, others[:0]).score
        rest = replace(rest, bias=rest.bias + problem.score.between(others, on).sum(axis=1))
        minimiser = Minimiser(rest, 1, exact=True)
        state[others] = minimiser.states(np.zeros((1, 0)))[0]
        return state

    def witness(self, i: int) -> Point:
        inputs = np.where(self._signs(i), self.reach, -self.reach)
        if self.to_point is not None:
            origin, directions, denominator = self.to_point
            return [Fraction(x, denominator) for x in origin + inputs @ directions]
        slopes, bias = self.problem.slopes[self.sloped], self.problem.bias[self.sloped]
        numerators, denominator = linear.solve(slopes, (inputs - bias)[:, None])
        return [Fraction(x, denominator) for x in numerators[:, 0]]


def count_if_independent(problem: Problem) -> PartCount | None:
    """Return the count 2^(units with a slope), or None if this argument does not show it.

    In a problem without walls, the slopes' columns must be independent.
    """
    sloped = np.flatnonzero(problem.sloped)
    if len(sloped) > problem.dimension or (len(sloped) and len(problem.cuts)):
        return None
    reach = abs(problem.score.between(sloped, problem.score.coupled)).sum(axis=1) + 1
    to_point = _least_squares(problem, sloped, reach) if problem.bounds else None
    if problem.cuts:
        inside = linear.interior_point(problem.walls.tolist(), problem.dimension)
        assert not isinstance(inside, linear.Empty)
        to_point = np.array(inside[:-1], object), problem.slopes[:0], inside[-1]
    if problem.bounds and to_point is None:
        return None
    method, count = "independent visible weights" if len(sloped) else "constant", 1 << len(sloped)
    return PartCount(count, count, method, SignPatterns(problem, sloped, reach, to_point))


def _least_squares(
    problem: Problem, sloped: Array, reach: Array
) -> tuple[Array, Array, int] | None:
    """Move from the centre by least squares, if that stays inside for all inputs within `reach`."""
    slopes = problem.slopes[sloped]
    if len(slopes) > _MAX_UNITS_IN_BOX or len(linear.pivot_columns(slopes)) < len(slopes):
        return None
    low, high = np.array(problem.bounds, object).T
    # The box is (centre + half × u) / scale for |u| < 1, and scale × input = matrix u + offset.
    (centre, half), scale = to_integers(np.array([high + low, high - low]) / 2)
    matrix, offset = slopes * half, slopes @ centre + scale * problem.bias[sloped]
    inverse, denominator = linear.solve(integer_product(matrix, matrix.T), matrix)
    shift = offset @ inverse
    if (abs(shift) + scale * reach @ abs(inverse) >= denominator).any():
        return None
    return centre * denominator - half * shift, inverse * (half * scale), scale * denominator
