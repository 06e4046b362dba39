"""Independent visible weights: a point can give each unit with a slope an overwhelming input.

Every choice for those units is then a region, and no two choices share a slope.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import integer_product, quotients, to_integers
from softdeep.regions.counting import linear
from softdeep.regions.counting.problem import PartCount, Point, Problem
from softdeep.regions.energies import Minimiser

# In a box the test multiplies matrices with this many entries exactly, and cannot be stopped.
_MAX_WEIGHTS_IN_BOX = 200_000


@dataclass(frozen=True)
class SignPatterns:
    """A region for each choice of the `sloped` units; an input of `reach` outweighs the others.

    In a box, ``(origin + inputs @ directions) / denominator`` has nearly those inputs.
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
    to_point = None
    if problem.cuts:
        inside = linear.interior_point(problem.walls.tolist(), problem.dimension)
        assert not isinstance(inside, linear.Empty)
        to_point = np.array(inside[:-1], object), problem.slopes[:0], inside[-1]
    elif problem.bounds:
        is_small = len(sloped) * problem.dimension <= _MAX_WEIGHTS_IN_BOX
        if not is_small or (found := _least_squares(problem, sloped, reach)) is None:
            return None
        reach, to_point = found
    method, count = "independent visible weights" if len(sloped) else "constant", 1 << len(sloped)
    return PartCount(count, count, method, SignPatterns(problem, sloped, reach, to_point))


@np.errstate(all="ignore")
def _least_squares(
    problem: Problem, sloped: Array, reach: Array
) -> tuple[Array, tuple[Array, Array, int]] | None:
    """Move from the centre by least squares, if that stays inside for all inputs within `reach`.

    The pseudo-inverse is rounded. So it aims at a slightly larger reach, which is returned too.
    """
    score, centre, half, scale = problem.in_unit_box()
    matrix, offset = score.slopes[sloped], score.bias[sloped]
    unit = int(abs(matrix).max(initial=1))
    rough = np.linalg.pinv(quotients(matrix, unit)).T
    if not (quotients(abs(offset) + scale * reach, unit) @ abs(rough) < 2).all():
        return None
    inverse, denominator = to_integers(np.rint(rough * 2.0**40))[0], unit << 40
    errors = integer_product(inverse, matrix.T) - np.eye(len(sloped), dtype=object) * denominator
    spare = (abs(offset) // scale + reach).max(initial=0) // 2**20 + 1
    aims, shift = scale * (reach + spare), offset @ inverse
    is_near = ((abs(offset) + aims) @ abs(errors) <= scale * spare * denominator).all()
    if not is_near or (abs(shift) + aims @ abs(inverse) >= denominator).any():
        return None
    origin = centre * denominator - half * shift
    return reach + spare, (origin, inverse * (half * scale), scale * denominator)
