"""Coordinates in which floats can see a problem that is nearly degenerate as a whole."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import integer_product, quotients, to_flint, to_integers
from softdeep.regions.counting.problem import Point, Problem, Regions

_NEARLY_ZERO = 1e-4


@dataclass(frozen=True)
class Moved:
    """Regions that were found in coordinates y, where x = (y, 1) @ frame."""

    regions: Regions
    frame: Array

    def state(self, i: int) -> Array:
        return self.regions.state(i)

    def witness(self, i: int) -> Point:
        return list(map(Fraction, np.array([*self.regions.witness(i), 1], object) @ self.frame))


def well_conditioned(problem: Problem) -> tuple[Problem, Array] | None:
    """Return the same problem in better coordinates, and their frame; or None if it needs none.

    If all slopes nearly lie in a subspace, lattice reduction brings out what is across it. If most
    units switch near one point, that becomes the origin, where floats are densest.
    """
    d, inputs = problem.dimension, np.column_stack([problem.slopes, problem.bias])[problem.sloped]
    if len(inputs) <= d:
        return None
    rows, frame = (
        quotients(inputs, abs(inputs[:, :d]).max(axis=1)[:, None]),
        np.eye(d + 1, dtype=object),
    )
    if not np.isfinite(rows).all():
        return None
    centre, _, _, sizes = np.linalg.lstsq(rows[:, :d], -rows[:, d], rcond=None)
    if np.median(abs(rows @ [*centre, 1])) < _NEARLY_ZERO * np.median(abs(rows[:, d])):
        frame[d] = np.append(*to_integers(centre))
    elif len(problem.walls) or sizes[-1] > _NEARLY_ZERO * sizes[0]:
        return None
    if not len(problem.walls) and sizes[-1] <= _NEARLY_ZERO * sizes[0]:
        frame[:d, :d] = [
            list(map(int, row)) for row in to_flint(problem.slopes.T).lll(True)[1].tolist()
        ]
    new = integer_product(np.column_stack([problem.slopes, problem.bias]), frame.T)
    couplings, walls = problem.score.couplings * frame[d, d], problem.walls @ frame.T
    score = replace(problem.score, slopes=new[:, :d], bias=new[:, d], couplings=couplings)
    moved, steps = Problem(score, cuts=tuple(map(tuple, walls.tolist()))).balanced()
    return moved, frame[:, :d] * np.array([*steps, Fraction(1)])[:, None] / frame[d, d]
