"""Gather a certificate's evidence: rerun the search, and solve each proof's multipliers exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core import linear
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.pieces import Pieces
from softdeep.regions.counting.core.problem import Point, Problem, primitive
from softdeep.regions.counting.search.judging import Contest
from softdeep.regions.counting.search.nodes import ALIVE, OPEN, PRUNED, Findings
from softdeep.regions.counting.search.survivors import Tree, check_searchable, unit_order

# The kind of a row, what it is about, and its multiplier.
Term = tuple[str, int | str, int]


@dataclass(frozen=True)
class Evidence:
    """A finished search over the whole of a problem, with the units in `order`.

    The search runs on rescaled coordinates and only names the rows of each proof. Multipliers are
    solved on `problem`, whose rows are the checker's.
    """

    problem: Problem
    order: Array
    axes: Array
    steps: Point
    contest: Contest
    refuted: Findings
    merged: list[tuple[Array, Array]]

    @classmethod
    def of(cls, whole: Problem, max_branches: int) -> "Evidence":
        """Search `whole`, which is not split into parts, since the checker knows one tree."""
        every_axis = np.arange(whole.dimension)
        axes = every_axis if len(whole.walls) else linear.pivot_columns(whole.slopes)
        check_searchable(whole.n_units, len(axes))
        order = unit_order(whole)
        searched, steps = whole.select(order, axes).balanced()
        survivors = Tree(searched, keep_pruned=max_branches).survivors(Budget())
        states, pieces = survivors.states, Pieces.of(searched, survivors.states)
        leaders = pieces.leaders(states[:, np.argsort(order)])
        kept = leaders == np.arange(len(states))
        contest = Contest.run(searched, states[kept], pieces.take(np.flatnonzero(kept)), Budget())
        kinds, _, supports = contest.verdicts
        lost = Findings(*(array[kinds == PRUNED] for array in (contest.states, kinds, supports)))
        merged = list(zip(states[~kept], states[leaders[~kept]], strict=True))
        refuted = Findings.join([*survivors.pruned, lost])
        return cls(whole.select(order, every_axis), order, axes, steps, contest, refuted, merged)

    @property
    def n_regions(self) -> int:
        """The count."""
        return int((self.contest.verdicts.kinds == ALIVE).sum())

    @property
    def n_branches(self) -> int:
        """The number of proofs that there is no further region."""
        return len(self.refuted.nodes) + len(self.merged)

    def regions(self) -> Iterator[tuple[str, Point]]:
        """Yield each region's state, in the machine's order, and its witness."""
        for own in np.flatnonzero(self.contest.verdicts.kinds == ALIVE).tolist():
            point = np.full(self.problem.dimension, Fraction(0))
            point[self.axes] = np.array(self.contest.witness(own), dtype=object) * self.steps
            yield self._named(self.contest.states[own]), point.tolist()

    def branches(self) -> Iterator[tuple[str, list[Term]]]:
        """Yield each refuted path, in the search's order, with the terms of its proof."""
        for state, leader in self.merged:
            yield _bits(state), [("rival", self._named(leader), 1)]
        slopes = self.problem.slopes[:, self.axes].tolist()
        for node, support in zip(self.refuted.nodes, self.refuted.supports.tolist(), strict=True):
            rows = [self._row(label, node, slopes) for label in support if label >= 0]
            multipliers = [1]
            if len(rows) > 1:
                multipliers = primitive(linear.kernel_vector([slope for *_, slope in rows]))
            terms = zip(rows, multipliers, strict=True)
            yield _bits(node), [(kind, subject, abs(y)) for (kind, subject, _), y in terms if y]

    def _row(
        self, label: int, node: Array, slopes: list[list[int]]
    ) -> tuple[str, int | str, list[int]]:
        """Return a row's name, and its slope, which alone decides the multipliers."""
        unit = label - len(self.problem.walls)
        if unit < 0:
            return ("low", "high")[label % 2], label // 2, self.problem.walls[label, :-1].tolist()
        if unit < len(node):
            return "flip", int(self.order[unit]), [w if node[unit] else -w for w in slopes[unit]]
        rival = self.contest.states[unit - len(node)]
        difference = (node.astype(object) - rival) @ self.problem.slopes[:, self.axes]
        return "rival", self._named(rival), difference.tolist()

    def _named(self, state: Array) -> str:
        return _bits(state[np.argsort(self.order)])


def _bits(node: Array) -> str:
    return bytes(node[node != OPEN] + ord("0")).decode()
