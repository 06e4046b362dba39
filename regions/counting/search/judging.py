"""The general counter: branch and prune, merge equal slopes, then judge each survivor."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.exact_lp import Empty, dot, interior_point
from softdeep.regions.counting.core.pieces import Pieces
from softdeep.regions.counting.core.problem import Point, Problem, Tally
from softdeep.regions.counting.search.nodes import ALIVE, DOUBTFUL, PRUNED, Verdicts
from softdeep.regions.counting.search.planar import states_in_plane
from softdeep.regions.counting.search.survivors import (
    Survivors,
    Tree,
    check_searchable,
    flip_rows,
    unit_order,
    wants_kernels,
)
from softdeep.regions.progress import report_progress

METHOD = "branch and prune"
_STAGE = "testing states"


def count_by_search(problem: Problem, budget: Budget) -> Tally:
    """Count the regions of any problem."""
    check_searchable(problem.n_units, problem.dimension)
    order = unit_order(problem)
    ordered, restore = problem.select(order, np.arange(problem.dimension)), np.argsort(order)
    if problem.dimension == 2 and not len(problem.walls) and not len(problem.score.coupled):
        survivors = Survivors(states_in_plane(ordered), np.zeros((0, problem.n_units)))
    else:
        survivors = Tree(ordered).survivors(budget)
    if len(survivors.pending):
        return Tally(1, survivors.upper_bound, METHOD)
    pieces = Pieces.of(ordered, survivors.states)
    kept = np.flatnonzero(pieces.leaders(survivors.states[:, restore]) == np.arange(len(pieces)))
    contest = Contest.run(ordered, survivors.states[kept], pieces.take(kept), budget)
    winners = np.flatnonzero(contest.verdicts.kinds == ALIVE)

    def find(i: int) -> tuple[Array, Point]:
        return contest.states[winners[i], restore], contest.witness(int(winners[i]))

    upper = int((contest.verdicts.kinds != PRUNED).sum())
    return Tally(len(winners), upper, METHOD, find if len(winners) == upper else None)


@dataclass(frozen=True)
class Contest:
    """Step 2: sorted states with distinct slopes, which include every region's, and their fates."""

    problem: Problem
    states: Array
    pieces: Pieces
    verdicts: Verdicts
    exact_witnesses: dict[int, list[int]]

    @classmethod
    def run(cls, problem: Problem, states: Array, pieces: Pieces, budget: Budget) -> "Contest":
        """Judge the states; those that `budget` leaves no time for stay DOUBTFUL."""
        count, d = len(states), problem.dimension
        kinds = np.full(count, DOUBTFUL, np.uint8)
        verdicts = Verdicts(kinds, np.empty((count, d)), np.empty((count, d + 1), np.int32))
        contest = cls(problem, states, pieces, verdicts, {})
        if wants_kernels(problem) and count > 1:
            contest._judge_in_floats(budget)
        doubtful = np.flatnonzero(kinds == DOUBTFUL).tolist()
        for done, own in enumerate(doubtful, start=1):
            if budget.spent:
                break
            contest._judge_exactly(own)
            report_progress("deciding close cases", done / len(doubtful))
        return contest

    def witness(self, own: int) -> Point:
        """Return a point where the ALIVE state `own` is alone best."""
        if own in self.exact_witnesses:
            *x, w = self.exact_witnesses[own]
            return [Fraction(entry, w) for entry in x]
        return [Fraction(entry) for entry in self.verdicts.points[own].tolist()]

    def _judge_in_floats(self, budget: Budget) -> None:
        from softdeep.regions.counting.kernels.contest import Judge
        from softdeep.regions.counting.kernels.jit import N_THREADS, in_parallel
        from softdeep.regions.counting.kernels.rivals import build_index
        from softdeep.regions.counting.kernels.units import float_units

        count, (units, cap) = len(self.states), float_units(self.problem)
        index = build_index(units, self.states, self.pieces)
        step = max(1, 4096 // (self.problem.dimension + 1) ** 2) * 2
        starts = iter(range(0, count, step))
        judges = [Judge(units, cap, self.problem.walls, index) for _ in range(N_THREADS)]

        def work(judge: Judge) -> None:
            try:
                for start in starts:
                    judge(start, min(start + step, count), self.verdicts)
                    # Only the caller's thread has the listener.
                    report_progress(_STAGE, start / count)
                    if budget.spent:
                        break
            finally:
                # However one thread ends, as on Ctrl-C, the others then find nothing left.
                for _ in starts:
                    pass

        in_parallel(work, [(judge,) for judge in judges[: count // step + 1]])
        report_progress(_STAGE, 1.0)

    def _judge_exactly(self, own: int) -> None:
        rows, d = flip_rows(self.problem, self.states[own]), self.problem.dimension
        first_rival, labels = len(rows), list(range(len(rows)))
        piece = self.pieces.exact([own])[0].tolist()
        while not isinstance(outcome := interior_point(rows, d), Empty):
            rival = self.pieces.best_at(outcome, excluding=own)
            if rival is None or dot(piece, outcome) > dot(rival[1], outcome):
                self.verdicts.kinds[own], self.exact_witnesses[own] = ALIVE, outcome
                return
            rows.append([a - b for a, b in zip(piece, rival[1], strict=True)])
            labels.append(first_rival + rival[0])
        self.verdicts.kinds[own] = PRUNED
        self.verdicts.supports[own] = ([labels[i] for i in outcome.multipliers] + [-1] * d)[: d + 1]
