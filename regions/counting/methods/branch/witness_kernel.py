"""Step 2, compiled: find each candidate a point where it alone is best, or prove there is none.

Rivals come from a binary tree over the sorted candidates. A subtree is skipped where the unit that
it fixes would rather flip in every state below it. A state that is best is never skipped.
"""

import math
from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting.methods.branch.nodes import FEASIBLE, PRUNED, UNDECIDED, Decisions
from softdeep.regions.counting.methods.branch.tree_kernel import Units, flip_constant, write_slope
from softdeep.regions.counting.pieces import LIMB_BITS, UNDERFLOW, Pieces
from softdeep.regions.counting.problem import Problem
from softdeep.regions.counting.simplex_kernel import (
    EMPTY,
    EPS,
    INSIDE,
    ROW_ERROR,
    Program,
    cold_start,
    new_bases,
    new_program,
    prove_empty,
    solve,
    write_support,
)
from softdeep.regions.jit import helper, kernel

NO_RIVAL, OVERFLOW = -1, -2
_LEAF_SIZE = 16
_LIMB = float(1 << LIMB_BITS)


class Index(NamedTuple):
    """The candidates and, in preorder, the tree's nodes.

    Node i covers the states from ``starts[i]`` on, and ``skips[i]`` is the next node outside it.
    ``tests[i]`` is 2 × unit + value, and ``bounds[i]`` the largest constant of that unit's row.
    """

    states: Array
    floats: Array
    largest: Array
    slopes: Array
    intercepts: Array
    starts: Array
    skips: Array
    tests: Array
    bounds: Array
    unit: float


def build_index(units: Units, states: Array, pieces: Pieces) -> Index:
    """Index distinct `states`, which must be in lexicographic order."""
    count, n = states.shape
    nodes = [np.empty(2 * count + 1, dtype) for dtype in (np.int32, np.int32, np.int32, np.float64)]
    given = states, pieces.floats, pieces.largest, pieces.slopes, pieces.intercepts
    index = Index._make([*given, *nodes, pieces.unit])
    _grow(units, index, np.zeros((n + 2, 2), np.int64))
    return index


def no_index() -> Index:
    """Return an index without candidates, for a kernel that will not look at it."""
    kinds = (2, "u1"), (2, "f8"), (1, "f8"), (3, "i8"), (2, "i8"), *[(1, "i4")] * 3, (1, "f8")
    return Index._make([*(np.empty([0] * axes, dtype) for axes, dtype in kinds), 1.0])


@kernel
def _grow(units: Units, index: Index, stack: Array) -> None:
    """Fill in the nodes; `stack` holds the current node's ancestors, each with its end."""
    states = index.states
    node, start, stop, height = 0, 0, len(states), 0
    index.tests[0], index.bounds[0] = 0, np.inf
    while True:
        index.starts[node] = start
        stack[height, 0], stack[height, 1] = node, stop
        height += 1
        node += 1
        if stop - start > _LEAF_SIZE:
            unit = _first_difference(states, start, stop - 1)
            stop = start
            while states[stop, unit] == 0:
                stop += 1
        else:
            start = stop
            while height and stack[height - 1, 1] == start:
                height -= 1
                index.skips[stack[height, 0]] = node
            if height == 0:
                index.starts[node] = start
                return
            stop = stack[height - 1, 1]
            unit = _first_difference(states, start - 1, start)
        index.tests[node] = 2 * unit + states[start, unit]
        bound = -np.inf
        for member in range(start, stop):
            bound = max(bound, flip_constant(units, states[member], unit))
        index.bounds[node] = bound


@helper
def _first_difference(states: Array, first: int, second: int) -> int:
    unit = 0
    while states[first, unit] == states[second, unit]:
        unit += 1
    return unit


@helper
def write_difference(index: Index, own: int, other: int, row: Array) -> None:
    """Write piece `own` minus piece `other`, subtracting exactly before rounding."""
    d = len(row) - 1
    for j in range(d + 1):
        value = 0.0
        if j < d:
            for k in range(index.slopes.shape[2] - 1, -1, -1):
                limb = index.slopes[own, j, k] - index.slopes[other, j, k]
                value = value * _LIMB + limb * index.unit
        else:
            for k in range(index.intercepts.shape[1] - 1, -1, -1):
                limb = index.intercepts[own, k] - index.intercepts[other, k]
                value = value * _LIMB + limb * index.unit
        row[j] = value


@helper
def surely_positive(row: Array, point: Array) -> bool:
    """Return whether the integer row that `row` stands for is certainly positive at `point`."""
    d = len(row) - 1
    value, size = row[d], abs(row[d])
    for j in range(d):
        value += row[j] * point[j]
        size += abs(row[j] * point[j])
    return bool(value > (ROW_ERROR + (d + 2) * EPS) * size + UNDERFLOW)


@helper
def _score(index: Index, member: int, point: Array) -> float:
    d = len(point) - 1
    score = index.floats[member, d]
    for j in range(d):
        score += index.floats[member, j] * point[j]
    return float(score)


@helper
def find_rival(units: Units, index: Index, own: int, point: Array, reach: Array, row: Array) -> int:
    """Return a candidate that may match `own` at `point`, or NO_RIVAL if surely none does."""
    d = len(point) - 1
    gamma = ROW_ERROR + (d + 2) * EPS
    total = index.largest[d]
    for j in range(d):
        total += index.largest[j] * abs(point[j])
    for unit in range(len(units.slopes)):
        value, size = 0.0, 0.0
        for j in range(d):
            value += units.slopes[unit, j] * point[j]
            size += abs(units.slopes[unit, j] * point[j])
        margin = gamma * size + UNDERFLOW
        reach[2 * unit], reach[2 * unit + 1] = margin - value, margin + value
        if not size + total < 1e300:
            return OVERFLOW
    score, error = _score(index, own, point), 2 * gamma * total + UNDERFLOW
    rival, best = NO_RIVAL, score - error
    node, end = 0, index.skips[0]
    while node < end:
        if reach[index.tests[node]] + index.bounds[node] < 0:
            node = index.skips[node]
            continue
        # Only a leaf starts before the next node does.
        for other in range(index.starts[node], index.starts[node + 1]):
            value = _score(index, other, point)
            if value >= best and other != own:
                if value <= score + error:
                    write_difference(index, own, other, row)
                    if surely_positive(row, point):
                        continue
                rival, best = other, value
        # The best of this leaf cuts less than the best of all would, but is found sooner.
        if rival >= 0:
            break
        node += 1
    return rival


class WitnessWorker:
    """The memory of one thread."""

    def __init__(self, problem: Problem, units: Units, cap: float, index: Index) -> None:
        n, d = units.slopes.shape
        self._units, self._index = units, index
        walls = problem.floats(problem.walls)
        self._program = new_program(walls, n + 16 * d + 64, cap, whole=not problem.shift)
        (self._edges,), (self._basis,) = new_bases(1, d + 1)
        self._reach = np.zeros(2 * n + 2)

    def __call__(self, start: int, stop: int, out: Decisions) -> None:
        """Decide the candidates from `start` to `stop`."""
        memory = self._program, self._edges, self._basis, self._reach
        find_witnesses(self._units, self._index, *memory, start, stop, out)


@kernel
def find_witnesses(
    units: Units,
    index: Index,
    lp: Program,
    edges: Array,
    basis: Array,
    reach: Array,
    start: int,
    stop: int,
    out: Decisions,
) -> None:
    """Write a decision for each candidate: FEASIBLE with a witness, PRUNED, or UNDECIDED."""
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
            kind = PRUNED if k else UNDECIDED
        for j in range(d):
            out.points[own, j] = lp.point[j]
        out.kinds[own] = kind


@helper
def _cut_until_decided(
    units: Units, index: Index, lp: Program, edges: Array, basis: Array, reach: Array, own: int
) -> int:
    """Return FEASIBLE if that is proved, and PRUNED if the basis may prove that."""
    n, d = units.slopes.shape
    n_walls, first_cut = units.rows_before[0], units.rows_before[n]
    for n_rows in range(first_cut, len(lp.rows)):
        outcome = solve(lp, n_rows, edges, basis, 0.95)
        if outcome != INSIDE:
            return PRUNED if outcome == EMPTY else UNDECIDED
        _shorten(lp.point)
        rival = find_rival(units, index, own, lp.point, reach, lp.rows[n_rows])
        if rival == NO_RIVAL:
            for wall in range(n_walls):
                if not surely_positive(lp.rows[wall], lp.point):
                    return UNDECIDED
            return FEASIBLE
        label = n_walls + n + rival
        if rival == OVERFLOW or (n_rows > first_cut and lp.labels[n_rows - 1] == label):
            break
        write_difference(index, own, rival, lp.rows[n_rows])
        norm = 0.0
        for j in range(d):
            norm = math.hypot(norm, lp.rows[n_rows, j])
        lp.scales[n_rows], lp.labels[n_rows] = 1.0 / norm, label
    return UNDECIDED


@helper
def _shorten(point: Array) -> None:
    """Round to a grid that is fine beside the point's depth, so that witnesses have few digits."""
    d = len(point) - 1
    grid = math.ldexp(0.25, math.frexp(point[d] / math.sqrt(d))[1])
    for j in range(d):
        point[j] = np.rint(point[j] / grid) * grid
