"""Step 1 of the search, compiled: fix units depth first, and prune what cannot be stable."""

from typing import NamedTuple

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.problem import Problem
from softdeep.regions.counting.kernels.farkas import prove_empty, write_support
from softdeep.regions.counting.kernels.jit import helper, kernel
from softdeep.regions.counting.kernels.simplex import (
    EMPTY,
    INSIDE,
    Program,
    cold_start,
    new_bases,
    new_program,
    solve,
)
from softdeep.regions.counting.kernels.units import Units, float_units, write_slope
from softdeep.regions.counting.search.nodes import ALIVE, DOUBTFUL, OPEN, PRUNED, UNSEEN, Findings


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


class Explorer:
    """The memory of one thread."""

    def __init__(self, problem: Problem, *, keep_pruned: bool) -> None:
        n, size = problem.n_units, problem.dimension + 1
        self._units, cap = float_units(problem)
        self._program = new_program(problem.walls.astype(np.float64), n, cap)
        best = np.zeros((n + 1, 2, n))
        gains = [np.maximum(sign * self._units.couplings, 0).sum(axis=1) for sign in (-1, 1)]
        best[0] = self._units.offsets + gains
        path, support = np.zeros(n, np.uint8), np.zeros(size, np.int64)
        self._stack = Stack(path, best, *new_bases(n + 1, size), support)
        capacity = 4 * n + (1 << 22) // (n + 8 * size)
        self._out = Findings(
            np.empty((capacity, n), np.uint8),
            np.empty(capacity, np.uint8),
            np.empty((capacity, size if keep_pruned else 0), np.int64),
        )

    def __call__(self, nodes: Array, stop_depth: int, effort: int) -> Findings:
        """Search below `nodes` down to `stop_depth`, and give up after about `effort` nodes."""
        started, count = explore(
            self._units, self._program, self._stack, nodes, stop_depth, effort, self._out
        )
        found = Findings(*(array[:count] for array in self._out))
        return Findings.join([found, Findings.of(nodes[started:], UNSEEN, found.supports.shape[1])])


@kernel
def explore(
    units: Units,
    lp: Program,
    stack: Stack,
    nodes: Array,
    stop_depth: int,
    effort: int,
    out: Findings,
) -> tuple[int, int]:
    """Return how many of `nodes` were started, and how many findings were written to `out`."""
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
            if kind == ALIVE and depth < stop_depth:
                path[depth] = 0
            else:
                if kind != PRUNED or out.supports.shape[1]:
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
        return ALIVE
    k = prove_empty(lp, edges, basis) if outcome == EMPTY else 0
    write_support(lp, basis, k, stack.support)
    return PRUNED if k else DOUBTFUL


@helper
def _record(stack: Stack, depth: int, kind: int, out: Findings, index: int) -> None:
    for unit in range(len(stack.path)):
        out.nodes[index, unit] = stack.path[unit] if unit < depth else OPEN
    for s in range(out.supports.shape[1]):
        out.supports[index, s] = stack.support[s]
    out.kinds[index] = kind


@helper
def _hand_back(stack: Stack, floor: int, depth: int, out: Findings, count: int) -> int:
    """Record the branches that are still to be taken."""
    for level in range(depth, floor - 1, -1):
        if stack.path[level] == 0:
            stack.path[level] = 1
            _record(stack, level + 1, UNSEEN, out, count)
            count += 1
    return count
