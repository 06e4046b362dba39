"""Step 2: give each candidate a point where it alone is best, or a proof that it has none."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from softdeep.files import Array, report_progress
from softdeep.regions.budget import Budget
from softdeep.regions.counting.linear import Empty, dot, interior_point
from softdeep.regions.counting.methods.branch.nodes import FEASIBLE, PRUNED, UNDECIDED, Decisions
from softdeep.regions.counting.methods.branch.tree import exact_steps, wants_kernels
from softdeep.regions.counting.pieces import Pieces
from softdeep.regions.counting.problem import Point, Problem

if TYPE_CHECKING:
    from softdeep.regions.counting.methods.branch.witness_kernel import Index

_STAGE, _CLOSE_CASES = "testing states", "deciding close cases"


@dataclass(frozen=True)
class Witnessed:
    """Regions as a table of states and float witnesses. `exact` has, by row, any in integers."""

    states: Array
    points: Array
    exact: dict[int, list[int]]

    def state(self, i: int) -> Array:
        return np.asarray(self.states[i])

    def witness(self, i: int) -> Point:
        if i in self.exact:
            return [Fraction(x, self.exact[i][-1]) for x in self.exact[i][:-1]]
        return [Fraction(x) for x in self.points[i].tolist()]


def decide(
    problem: Problem, states: Array, pieces: Pieces, budget: Budget
) -> tuple[Decisions, dict[int, list[int]]]:
    """Decide sorted states with distinct slopes, which include every region's.

    Those that `budget` leaves no time for stay UNDECIDED. Witnesses that floats could not find are
    returned apart, by state, as homogeneous points.
    """
    count, d = len(states), problem.dimension
    kinds = np.full(count, UNDECIDED, np.uint8)
    decisions = Decisions(kinds, np.empty((count, d)), np.empty((count, d + 1), np.int32))
    exact = {}
    if wants_kernels(problem) and count > 1:
        index = _decide_in_floats(problem, states, pieces, decisions, budget)
        exact = _decide_in_words(problem, index, decisions, budget)
    undecided = np.flatnonzero(kinds == UNDECIDED).tolist()
    for done, own in enumerate(undecided, start=1):
        if budget.spent:
            break
        outcome = _decide_exactly(problem, states[own], pieces, own)
        if isinstance(outcome, Empty):
            kinds[own] = PRUNED
            decisions.supports[own] = [*outcome.multipliers, *[-1] * d][: d + 1]
        else:
            kinds[own], exact[own] = FEASIBLE, outcome
        report_progress(_CLOSE_CASES, done / len(undecided))
    return decisions, exact


def _decide_in_floats(
    problem: Problem, states: Array, pieces: Pieces, decisions: Decisions, budget: Budget
) -> "Index":
    from softdeep.regions.counting.methods.branch import tree_kernel, witness_kernel
    from softdeep.regions.jit import N_THREADS, in_parallel

    count, (units, cap) = len(states), tree_kernel.float_units(problem)
    index = witness_kernel.build_index(units, states, pieces)
    step = max(1, 4096 // (problem.dimension + 1) ** 2) * 2
    starts = iter(range(0, count, step))

    def work() -> None:
        worker = witness_kernel.WitnessWorker(problem, units, cap, index)
        try:
            for start in starts:
                worker(start, min(start + step, count), decisions)
                # Only the caller's thread has the listener.
                report_progress(_STAGE, start / count)
                if budget.spent:
                    break
        finally:
            # However one thread ends, as on Ctrl-C, the others then find nothing left.
            for _ in starts:
                pass

    in_parallel(work, [()] * min(N_THREADS, count // step + 1))
    report_progress(_STAGE, 1.0)
    return index


def _decide_in_words(
    problem: Problem, index: "Index", decisions: Decisions, budget: Budget
) -> dict[int, list[int]]:
    undecided, exact = np.flatnonzero(decisions.kinds == UNDECIDED), dict[int, list[int]]()
    if not (step := exact_steps(problem, len(undecided))):
        return exact
    from softdeep.regions.counting.methods.branch.exact_kernel import ExactWorker
    from softdeep.regions.counting.words_kernel import to_ints

    worker = ExactWorker(problem)
    for start in range(0, len(undecided), step):
        if budget.spent:
            break
        own = undecided[start : start + step]
        kinds, points, decisions.supports[own] = worker.decide(index.states[own], None, index, own)
        decisions.kinds[own], won = kinds, kinds == FEASIBLE
        exact.update(zip(own[won].tolist(), map(to_ints, points[won]), strict=True))
        report_progress(_CLOSE_CASES, (start + len(own)) / len(undecided))
    return exact


def _decide_exactly(problem: Problem, state: Array, pieces: Pieces, own: int) -> list[int] | Empty:
    """Return a witness, or multipliers under the labels of their rows."""
    rows, piece = problem.flip_rows(state), pieces.exact([own])[0].tolist()
    first_rival, labels = len(rows), list(range(len(rows)))
    while not isinstance(outcome := interior_point(rows, problem.dimension), Empty):
        rival = pieces.best_at(outcome, excluding=own)
        if rival is None or dot(piece, outcome) > dot(rival[1], outcome):
            return outcome
        rows.append([a - b for a, b in zip(piece, rival[1], strict=True)])
        labels.append(first_rival + rival[0])
    return Empty({labels[i]: y for i, y in outcome.multipliers.items()})
