"""Step 1, compiled: fix units depth first, and prune what cannot be stable."""

from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting.methods.branch.nodes import (
    FEASIBLE,
    OPEN,
    PRUNED,
    UNDECIDED,
    UNVISITED,
    Nodes,
)
from softdeep.regions.counting.problem import Problem
from softdeep.regions.counting.simplex_kernel import (
    EMPTY,
    EPS,
    INSIDE,
    Program,
    cold_start,
    new_bases,
    new_program,
    prove_empty,
    solve,
    write_support,
)
from softdeep.regions.jit import helper, kernel


class Units(NamedTuple):
    """Float parameters of the units.

    ``offsets[x, i]`` is the constant of unit i's row when it has value x and all others are off.
    It is raised by more than adding the couplings in floats can lose, so the rows that the kernels
    build never cut off more than the true ones. Small integers need no such margin, and get none.
    ``rows_before[i]`` counts the walls, and the units before i that have a slope.
    """

    slopes: Array
    scales: Array
    couplings: Array
    offsets: Array
    rows_before: Array
    coupled: Array


@np.errstate(over="ignore")
def float_units(problem: Problem) -> tuple[Units, float]:
    """Return the units of `problem`, and a typical distance to cap the programs' depth with."""
    slopes, couplings, bias = map(problem.floats, (problem.slopes, problem.couplings, problem.bias))
    norms = np.hypot.reduce(abs(slopes), axis=1, initial=0)
    sloped = norms > 0
    reach = abs(bias) + abs(couplings).sum(axis=1)
    is_exact = (reach < 2.0**51) & (problem.shift == 0)
    margins = np.where(is_exact, 0, np.ceil(2 * (len(bias) + 4) * EPS * reach))
    # A unit without a slope is off on a tie, and in integers −c ≥ 0 is −c + 1 > 0.
    offsets = np.array([-bias + ~sloped, bias]) + margins
    rows_before = len(problem.walls) + np.concatenate([[0], np.cumsum(sloped)])
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=sloped)
    distances = (reach * scales)[sloped & (reach > 0)]
    cap = float(np.sort(distances)[len(distances) // 2]) if len(distances) else 1.0
    coupled = np.asarray(couplings.any(axis=1))
    return Units(slopes, scales, couplings, offsets, rows_before, coupled), min(
        max(cap, 1e-290), 1e290
    )


@helper
def write_slope(units: Units, unit: int, value: int, lp: Program) -> None:
    """Write the slope of the row which says that flipping `unit` from `value` loses."""
    if units.scales[unit] > 0:
        row, sign = units.rows_before[unit], 2.0 * value - 1.0
        for j in range(units.slopes.shape[1]):
            lp.rows[row, j] = sign * units.slopes[unit, j]
        lp.scales[row] = units.scales[unit]
        lp.labels[row] = units.rows_before[0] + unit


@helper
def flip_constant(units: Units, state: Array, unit: int) -> float:
    """Return an upper bound on the constant of that row, for a whole `state`."""
    total = 0.0
    for other in range(len(state) if units.coupled[unit] else 0):
        total += units.couplings[unit, other] * state[other]
    return float(units.offsets[1, unit] + total if state[unit] else units.offsets[0, unit] - total)


class Stack(NamedTuple):
    """The path to the current node and, for each depth on it, the state of the search.

    ``best[depth, x, i]`` is the constant of unit i's row for value x, when the open units take
    the values most favourable to it.
    """

    path: Array
    best: Array
    edges: Array
    bases: Array
    support: Array
    keep_pruned: bool


class TreeWorker:
    """The memory of one thread."""

    def __init__(self, problem: Problem, *, keep_pruned: bool) -> None:
        n, size = problem.n_units, problem.dimension + 1
        self._units, cap = float_units(problem)
        self._program = new_program(problem.floats(problem.walls), n, cap, whole=not problem.shift)
        best = np.zeros((n + 1, 2, n))
        gains = [np.maximum(sign * self._units.couplings, 0).sum(axis=1) for sign in (-1, 1)]
        best[0] = self._units.offsets + gains
        path, support = np.zeros(n, np.uint8), np.zeros(size, np.int64)
        self._stack = Stack(path, best, *new_bases(n + 1, size), support, keep_pruned)
        capacity = 4 * n + (1 << 22) // (n + 8 * size)
        self._out = Nodes(
            np.empty((capacity, n), np.uint8),
            np.empty(capacity, np.uint8),
            np.empty((capacity, size), np.int64),
        )

    def __call__(self, nodes: Array, stop_depth: int, effort: int) -> Nodes:
        """Search below `nodes` down to `stop_depth`, and give up after about `effort` nodes."""
        started, count = search_below(
            self._units, self._program, self._stack, nodes, stop_depth, effort, self._out
        )
        found = Nodes(*(array[:count] for array in self._out))
        return Nodes.join([found, Nodes.of(nodes[started:], UNVISITED, found.supports.shape[1])])


@kernel
def search_below(
    units: Units,
    lp: Program,
    stack: Stack,
    nodes: Array,
    stop_depth: int,
    effort: int,
    out: Nodes,
) -> tuple[int, int]:
    """Return how many of `nodes` were started, and how many reached were written to `out`."""
    path, n = stack.path, len(stack.path)
    count, room = 0, len(out.kinds) - n - 2
    for task in range(len(nodes)):
        if effort <= 0 or count >= room:
            return task, count
        depth = 0
        while depth < n and nodes[task, depth] != OPEN:
            path[depth] = nodes[task, depth]
            _fix(units, lp, stack, depth)
            depth += 1
        floor = depth
        cold_start(stack.edges[depth], stack.bases[depth])
        while True:
            effort -= 1
            kind = _examine(units, lp, stack, depth)
            if kind == FEASIBLE and depth < stop_depth:
                path[depth] = 0
            else:
                if kind != PRUNED or stack.keep_pruned:
                    _record(stack, depth, kind, out, count)
                    count += 1
                depth -= 1
                while depth >= floor and path[depth] == 1:
                    depth -= 1
                if depth < floor:
                    break
                if effort <= 0 or count >= room:
                    return task + 1, _hand_back(stack, floor, depth, out, count)
                path[depth] = 1
            _fix(units, lp, stack, depth)
            _inherit_basis(stack, depth)
            depth += 1
    return len(nodes), count


@helper
def _fix(units: Units, lp: Program, stack: Stack, unit: int) -> None:
    value, best = stack.path[unit], stack.best
    sign = 1.0 - 2.0 * value
    for i in range(len(stack.path)):
        lost = sign * units.couplings[unit, i]
        best[unit + 1, 0, i] = best[unit, 0, i] - max(-lost, 0.0)
        best[unit + 1, 1, i] = best[unit, 1, i] - max(lost, 0.0)
    write_slope(units, unit, value, lp)


@helper
def _inherit_basis(stack: Stack, depth: int) -> None:
    size = stack.bases.shape[1]
    for r in range(size):
        stack.bases[depth + 1, r] = stack.bases[depth, r]
        for j in range(size):
            stack.edges[depth + 1, r, j] = stack.edges[depth, r, j]
    stack.edges[depth + 1, size, 0] = stack.edges[depth, size, 0]


@helper
def _examine(units: Units, lp: Program, stack: Stack, depth: int) -> int:
    d = units.slopes.shape[1]
    edges, basis = stack.edges[depth], stack.bases[depth]
    for unit in range(depth):
        constant = stack.best[depth, stack.path[unit], unit]
        if units.scales[unit] > 0:
            lp.rows[units.rows_before[unit], d] = constant
        elif constant <= 0:
            write_support(lp, basis, 0, stack.support)
            stack.support[0] = units.rows_before[0] + unit
            return PRUNED
    outcome = solve(lp, units.rows_before[depth], edges, basis, 1e-3)
    if outcome == INSIDE:
        return FEASIBLE
    k = prove_empty(lp, edges, basis) if outcome == EMPTY else 0
    if k:
        write_support(lp, basis, k, stack.support)
        return PRUNED
    for r in range(d + 1):
        stack.support[r] = lp.labels[basis[r]] if basis[r] >= 0 and edges[r, d] < 0 else -1
    return UNDECIDED


@helper
def _record(stack: Stack, depth: int, kind: int, out: Nodes, index: int) -> None:
    for unit in range(len(stack.path)):
        out.nodes[index, unit] = stack.path[unit] if unit < depth else OPEN
    for s in range(out.supports.shape[1]):
        out.supports[index, s] = stack.support[s]
    out.kinds[index] = kind


@helper
def _hand_back(stack: Stack, floor: int, depth: int, out: Nodes, count: int) -> int:
    """Record the branches that are still to be taken."""
    for level in range(depth, floor - 1, -1):
        if stack.path[level] == 0:
            stack.path[level] = 1
            _record(stack, level + 1, UNVISITED, out, count)
            count += 1
    return count
