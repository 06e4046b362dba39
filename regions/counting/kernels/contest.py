"""Step 2 of the search, compiled: find each survivor a point where it alone is best, or none."""

import math

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.kernels.farkas import prove_empty, write_support
from softdeep.regions.counting.kernels.jit import helper, kernel
from softdeep.regions.counting.kernels.rivals import (
    NO_RIVAL,
    OVERFLOW,
    Index,
    find_rival,
    surely_positive,
    write_difference,
)
from softdeep.regions.counting.kernels.simplex import (
    EMPTY,
    INSIDE,
    Program,
    cold_start,
    new_bases,
    new_program,
    solve,
)
from softdeep.regions.counting.kernels.units import Units, flip_constant, write_slope
from softdeep.regions.counting.search.nodes import ALIVE, DOUBTFUL, PRUNED, Verdicts


class Judge:
    """The memory of one thread."""

    def __init__(self, units: Units, cap: float, walls: Array, index: Index) -> None:
        n, d = units.slopes.shape
        self._units, self._index = units, index
        self._program = new_program(walls.astype(np.float64), n + 16 * d + 64, cap)
        (self._edges,), (self._basis,) = new_bases(1, d + 1)
        self._reach = np.zeros(2 * n + 2)

    def __call__(self, start: int, stop: int, out: Verdicts) -> None:
        """Judge the survivors from `start` to `stop`."""
        memory = self._program, self._edges, self._basis, self._reach
        judge(self._units, self._index, *memory, start, stop, out)


@kernel
def judge(
    units: Units,
    index: Index,
    lp: Program,
    edges: Array,
    basis: Array,
    reach: Array,
    start: int,
    stop: int,
    out: Verdicts,
) -> None:
    """Write a verdict for each survivor: ALIVE with a witness, PRUNED, or DOUBTFUL."""
    n, d = units.slopes.shape
    for own in range(start, stop):
        state = index.states[own]
        for unit in range(n):
            if units.scales[unit] > 0:
                write_slope(units, unit, state[unit], lp)
                lp.rows[units.rows_before[unit], d] = flip_constant(units, state, unit)
        cold_start(edges, basis)
        kind = _cut_until_decided(units, index, lp, edges, basis, reach, own)
        if kind == PRUNED:
            k = prove_empty(lp, edges, basis)
            write_support(lp, basis, k, out.supports[own])
            kind = PRUNED if k else DOUBTFUL
        for j in range(d):
            out.points[own, j] = lp.point[j]
        out.kinds[own] = kind


@helper
def _cut_until_decided(
    units: Units, index: Index, lp: Program, edges: Array, basis: Array, reach: Array, own: int
) -> int:
    """Return ALIVE if that is proved, and PRUNED if the basis may prove that."""
    n, d = units.slopes.shape
    n_walls, first_cut = units.rows_before[0], units.rows_before[n]
    for n_rows in range(first_cut, len(lp.rows)):
        outcome = solve(lp, n_rows, edges, basis, 0.95)
        if outcome != INSIDE:
            return PRUNED if outcome == EMPTY else DOUBTFUL
        _shorten(lp.point)
        rival = find_rival(units, index, own, lp.point, reach, lp.rows[n_rows])
        if rival == NO_RIVAL:
            for wall in range(n_walls):
                if not surely_positive(lp.rows[wall], lp.point):
                    return DOUBTFUL
            return ALIVE
        label = n_walls + n + rival
        if rival == OVERFLOW or (n_rows > first_cut and lp.labels[n_rows - 1] == label):
            break
        write_difference(index, own, rival, lp.rows[n_rows])
        norm = 0.0
        for j in range(d):
            norm = math.hypot(norm, lp.rows[n_rows, j])
        lp.scales[n_rows], lp.labels[n_rows] = 1.0 / norm, label
    return DOUBTFUL


@helper
def _shorten(point: Array) -> None:
    """Round to a grid that is fine beside the point's depth, so that witnesses have few digits."""
    d = len(point) - 1
    grid = math.ldexp(0.25, math.frexp(point[d] / math.sqrt(d))[1])
    for j in range(d):
        point[j] = np.rint(point[j] / grid) * grid
