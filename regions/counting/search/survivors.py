"""Step 1 of the search: the states that no single flip improves, somewhere in the domain.

Every region's state is among them. A few others may be too, since a node is pruned only on proof.
"""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.budget import WAY_OUT, Budget
from softdeep.regions.counting.core.exact_lp import Empty, interior_point
from softdeep.regions.counting.core.pieces import bytes_per_piece
from softdeep.regions.counting.core.problem import Problem
from softdeep.regions.counting.search.nodes import (
    ALIVE,
    DOUBTFUL,
    OPEN,
    PRUNED,
    UNSEEN,
    Findings,
    children,
    depths,
    lexicographic_order,
)
from softdeep.regions.errors import TooLargeError
from softdeep.regions.progress import report_progress

if TYPE_CHECKING:
    from softdeep.regions.counting.kernels.branch import Explorer

MAX_UNITS = 1_000
MAX_DIMENSION = 100
# Tens of minutes, and about 4 GB. A node's work and a survivor's size are counted in units.
MAX_WORK = 5e11
MAX_SURVIVOR_BYTES = 4e9
# Up to so many units, Python finishes before numba has loaded.
_FEW_UNITS = 6
# Longer integers would overflow a float when they are added up.
_FLOAT_BITS = 900
_SLOWDOWN = 1000


def wants_kernels(problem: Problem) -> bool:
    """Return whether the compiled search can take `problem`, and is worth loading for it."""
    return problem.n_units > _FEW_UNITS and problem.bits <= _FLOAT_BITS


def unit_order(problem: Problem) -> Array:
    """Return an order that lets the search prune early."""
    shift = max(0, problem.bits - _FLOAT_BITS // 2)
    couplings = abs((problem.couplings >> shift).astype(np.float64))
    return np.argsort(-couplings.sum(axis=1), kind="stable")


def flip_rows(problem: Problem, node: Array) -> list[list[int]]:
    """Return the walls, then a row for each fixed unit: it is positive where that may be stable."""
    depth = int((node != OPEN).sum())
    signs = 2 * node[:depth].astype(object) - 1
    constants, coupled = signs * problem.bias[:depth], problem.score.coupled
    fixed = coupled[coupled < depth]
    links = problem.score.couplings[: len(fixed)] * signs[fixed, None]
    constants[fixed] += links[:, node[coupled] == 1].sum(axis=1)
    constants[fixed] += np.maximum(links[:, len(fixed) :], 0).sum(axis=1)
    # A unit without a slope is off on a tie, and in integers −c ≥ 0 is −c + 1 > 0.
    constants += (~problem.sloped[:depth] & (node[:depth] == 0)).astype(object)
    rows = np.column_stack([problem.slopes[:depth] * signs[:, None], constants])
    return [*problem.walls.tolist(), *rows.tolist()]


@dataclass
class Survivors:
    """Surviving states (sorted, if complete), nodes not reached in time, and any proofs kept."""

    states: Array
    pending: Array
    pruned: list[Findings] = field(default_factory=list)

    @property
    def upper_bound(self) -> int:
        """The number of states that have not been ruled out."""
        n_open = np.bincount((self.pending == OPEN).sum(axis=1)).tolist()
        return len(self.states) + sum(count << n for n, count in enumerate(n_open))


class Tree:
    """The search tree of one problem. It keeps the rows of up to `keep_pruned` proofs."""

    def __init__(self, problem: Problem, *, keep_pruned: int = 0) -> None:
        self._problem, self._keep_pruned = problem, keep_pruned
        self._width = problem.dimension + 1 if keep_pruned else 0
        self._root = np.full((1, problem.n_units), OPEN, np.uint8)
        self._compiled = wants_kernels(problem)
        n, d = problem.n_units, problem.dimension
        self._node_work = (n * (d + 4) / 8 + d**3 / 16 + 1) * (1 if self._compiled else _SLOWDOWN)
        self._explorers: list[Explorer] = []

    def survivors(self, budget: Budget) -> Survivors:
        """Search the whole tree, or as much of it as `budget` allows."""
        n = self._problem.n_units
        found, pruned, pending = [self._root[:0]], [], self._root
        most_effort = int(4e6 / self._node_work) + 16
        # The first round is on one thread, and is long enough to repay starting the others.
        effort, count = min(2048, most_effort), 0
        # Only a search that is taking a while needs to be asked whether it will ever end.
        forecast_at = math.inf if budget.limited else time.monotonic() + 0.5
        while len(pending) and not budget.spent:
            findings = self._advance(pending, n, effort, budget)
            found.append(findings.nodes[findings.kinds == ALIVE])
            pending = findings.nodes[findings.kinds == UNSEEN]
            if self._keep_pruned:
                pruned.append(Findings(*(array[findings.kinds == PRUNED] for array in findings)))
                if (n_kept := sum(len(kept.nodes) for kept in pruned)) > self._keep_pruned:
                    raise TooLargeError(
                        f"this certificate needs over {n_kept:,} branches, and the limit is "
                        f"{self._keep_pruned:,}. The count is exact without one"
                    )
            effort, count = min(8 * effort, most_effort), count + len(found[-1])
            if count > self._max_survivors:
                raise TooLargeError(f"over {count:,} states survive the search; {WAY_OUT}")
            if len(pending) and time.monotonic() > forecast_at:
                forecast_at = math.inf
                self._refuse_if_hopeless(budget)
            report_progress("searching states", 1 - float((0.5 ** depths(pending)).sum()))
        states = np.concatenate(found)
        if not len(pending):
            states = states[lexicographic_order(states)]
        return Survivors(states, pending, pruned)

    @cached_property
    def _max_survivors(self) -> int:
        # Its state and its piece are each held about three times over.
        return int(
            MAX_SURVIVOR_BYTES / (3 * (self._problem.n_units + bytes_per_piece(self._problem)))
        )

    def _advance(self, nodes: Array, stop_depth: int, effort: int, budget: Budget) -> Findings:
        """Search below `nodes` for a while. No node is left DOUBTFUL."""
        nodes = nodes[np.argsort(-depths(nodes), kind="stable")]
        if self._compiled:
            findings = self._run_kernel(nodes, stop_depth, effort)
        else:
            findings = Findings.of(nodes, UNSEEN, self._width)
            findings.kinds[:effort] = DOUBTFUL
        doubtful = np.flatnonzero(findings.kinds == DOUBTFUL)
        for i in doubtful.tolist():
            findings.kinds[i] = UNSEEN if budget.spent else self._decide(findings, i)
        inner = doubtful[findings.kinds[doubtful] == ALIVE]
        inner = inner[depths(findings.nodes[inner]) < stop_depth]
        if not len(inner):
            return findings
        rest = Findings(*(np.delete(array, inner, axis=0) for array in findings))
        return Findings.join(
            [rest, Findings.of(children(findings.nodes[inner]), UNSEEN, self._width)]
        )

    def _decide(self, findings: Findings, i: int) -> int:
        rows = flip_rows(self._problem, findings.nodes[i])
        outcome = interior_point(rows, self._problem.dimension)
        if not isinstance(outcome, Empty):
            return ALIVE
        findings.supports[i] = ([*outcome.multipliers] + [-1] * self._width)[: self._width]
        return PRUNED

    def _run_kernel(self, nodes: Array, stop_depth: int, effort: int) -> Findings:
        from softdeep.regions.counting.kernels.branch import Explorer
        from softdeep.regions.counting.kernels.jit import N_THREADS, in_parallel

        n_jobs = min(N_THREADS, len(nodes))
        while len(self._explorers) < n_jobs:
            self._explorers.append(Explorer(self._problem, keep_pruned=bool(self._keep_pruned)))
        jobs = [
            (self._explorers[i], nodes[i::n_jobs].copy(), stop_depth, effort) for i in range(n_jobs)
        ]
        return Findings.join(in_parallel(Explorer.__call__, jobs))

    def _forecast(self, budget: Budget) -> tuple[float, float]:
        """Estimate the numbers of nodes and of survivors, following a sample down the levels."""
        random, sample_size = np.random.default_rng(0), 64 if self._compiled else 8
        level, weight, n_nodes = self._root, 1.0, 1.0
        for depth in range(1, self._problem.n_units + 1):
            n_nodes += 2 * weight * len(level)
            if not len(level) or n_nodes * self._node_work > MAX_WORK:
                break
            findings = self._advance(children(level), depth, 2 * sample_size, budget)
            level = findings.nodes[findings.kinds == ALIVE]
            if len(level) > sample_size:
                weight *= len(level) / sample_size
                level = random.choice(level, sample_size, replace=False)
        return n_nodes, weight * len(level)

    def _refuse_if_hopeless(self, budget: Budget) -> None:
        n_nodes, n_survivors = self._forecast(budget)
        if n_nodes * self._node_work > MAX_WORK:
            size = f"visit over 10^{int(math.log10(n_nodes))} partial states"
        elif n_survivors > 2 * self._max_survivors:
            size = f"hold about 10^{round(math.log10(n_survivors))} states in memory"
        else:
            return
        raise TooLargeError(
            f"the search over {self._problem.n_units} hidden units would {size}; {WAY_OUT}"
        )


def check_searchable(n_units: int, dimension: int) -> None:
    """Refuse a problem whose tree or whose programs are too large to start on."""
    if n_units > MAX_UNITS or dimension > MAX_DIMENSION:
        raise TooLargeError(
            f"the search takes {MAX_UNITS:,} connected hidden units in {MAX_DIMENSION} dimensions, "
            f"got {n_units:,} in {dimension:,}; {WAY_OUT}"
        )
