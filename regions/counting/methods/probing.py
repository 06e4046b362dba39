"""Counting by probing, which pays for each region and not for each state.

The best score is convex. So if the best of some pieces equals it at each of their vertices, and
along each unbounded edge, the two are equal everywhere. A probe asks whether any state is higher
at a vertex, and if one is, its piece is added. On a line this is Eisner and Severance's method, and
in more dimensions Benson's outer approximation.
"""

from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from softdeep.files import Array, TooLargeError, report_progress
from softdeep.regions.arrays import integer_product
from softdeep.regions.budget import Budget
from softdeep.regions.counting.epigraph import Corner, Epigraph, Ray, Row, constraint, value
from softdeep.regions.counting.linear import Empty, interior_point, most_chambers, pivot_columns
from softdeep.regions.counting.pieces import Pieces
from softdeep.regions.counting.problem import PartCount, Point, Problem, between
from softdeep.regions.energies import MAX_SEARCH_WORK, OPEN, Minimiser, branch_and_bound_for

METHOD = "probing"
MAX_DIMENSION = 8
# About 2 GB.
MAX_RAYS = 2_500_000

# What is known of a corner: nothing; that no state is higher; that all its ties are known too;
# and that those are all among the pieces, so that these are the true envelope around it.
_UNKNOWN, _CONFIRMED, _TIES_LISTED, _COMPLETE = range(4)
_PROBES_AT_ONCE = 512
_DIVE_FROM = 20_000
_FORECAST_FROM = 2e9


@dataclass(frozen=True)
class Facets:
    """Regions as states, and as numbers of an epigraph's `rows`, each with the rows beside it."""

    states: Array
    rows: list[Row]
    numbers: list[int]
    beside: list[list[int]]

    def state(self, i: int) -> Array:
        return np.asarray(self.states[i])

    def witness(self, i: int) -> Point:
        *own, _ = self.rows[self.numbers[i]]
        others = (self.rows[k] for k in self.beside[i])
        sides = [[a - row[-1] * b for a, b in zip(row, own, strict=False)] for row in others]
        if len(own) == 2:
            ends = {slope > 0: Fraction(-constant, slope) for slope, constant in sides if slope}
            return [between(ends.get(True), ends.get(False))]
        point = interior_point(sides, len(own) - 1)
        assert not isinstance(point, Empty)
        return [Fraction(x, point[-1]) for x in point[:-1]]


def work_per_region(dimension: int) -> float:
    """Return about the nanoseconds that a region takes when its probes are easy."""
    return 6e4 * (1, 1, 2.5, 12, 90, 800, 8e3, 1e5, 1e6)[dimension]


def typical_regions(problem: Problem) -> int:
    """Return the count of an RBM with these units, which most machines stay below."""
    return most_chambers(int(problem.sloped.sum()), problem.dimension)


class Prober:
    """Probes one problem, for as long at a time as it is asked to.

    Without walls, the slopes' columns must be independent.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, n = problem, problem.n_units
        self._search = branch_and_bound_for(problem.slopes, problem.bias, problem.couplings)
        # Each state's constraint; each constraint's first state; and the constraints in use.
        self._rows: dict[bytes, Row] = {}
        self._first: dict[Row, bytes] = {}
        singles = pivot_columns(problem.slopes.T)[: 0 if problem.bounds else None]
        seeds = self._learn(np.vstack([np.zeros(n, np.uint8), np.eye(n, dtype=np.uint8)[singles]]))
        self._epigraph = Epigraph(problem, [tuple(-a for a in row[:-1]) for row in seeds])
        self._used, self._waiting = set(seeds), deque(self._epigraph.rays())
        self._hard: deque[Ray] = deque()
        self._n_confirmed, self._has_dived, self._forecast_at = 0, False, _FORECAST_FROM

    @property
    def work(self) -> float:
        """About the nanoseconds so far."""
        return self._search.work + len(self._used) * work_per_region(self._problem.dimension)

    def run(self, budget: Budget, max_work: float) -> PartCount | None:
        """Return the count, or bounds once `budget` is spent, or None once `max_work` is.

        Hard probes wait for all the quick ones, which find most pieces. A stopped count then has
        the most to show, and the work that is left can be foreseen.
        """
        while (queue := self._waiting or self._hard) and not budget.spent:
            if self.work > max_work:
                return None
            self._refuse_if_hopeless(budget)
            batch: dict[Corner, Ray] = {}
            while queue and len(batch) < _PROBES_AT_ONCE:
                if self._is_open(ray := queue.popleft()):
                    batch.setdefault(ray.corner, ray)
            self._probe(list(batch.values()), budget, thorough=queue is self._hard)
            left = len(self._waiting) + len(self._hard)
            report_progress("probing", self._n_confirmed / (self._n_confirmed + left + 1))
        report_progress("probing", 1.0)
        return self.count()

    def count(self) -> PartCount:
        """Return the regions or, if there are corners left to probe, bounds."""
        facets = [
            (number, sorted(beside), max(corner.status for corner in corners))
            for number, corners, beside in self._epigraph.facets()
            if all(c.status for c in corners) or any(c.status == _COMPLETE for c in corners)
        ]
        if any(map(self._is_open, self._waiting + self._hard)):
            return PartCount(max(len(facets), 1), 1 << self._problem.n_units, METHOD)
        rows = self._epigraph.rows
        keys = b"".join(self._first[rows[number]] for number, _, _ in facets)
        states = np.frombuffer(keys, np.uint8).reshape(len(facets), -1).copy()
        found = Facets(states, rows, [f[0] for f in facets], [f[1] for f in facets])
        # An earlier state with the same piece would have been listed among a corner's ties.
        if unsure := [i for i, facet in enumerate(facets) if facet[2] < _TIES_LISTED]:
            witnesses = np.array([found.witness(i) for i in unsure], object)
            states[unsure] = Minimiser(self._problem.score, len(unsure), exact=True).states(
                witnesses
            )
        is_line = self._problem.dimension == 1
        order = sorted(
            range(len(facets)),
            key=lambda i: -rows[facets[i][0]][0] if is_line else states[i].tobytes(),
        )
        found = Facets(
            states[order], rows, [facets[i][0] for i in order], [facets[i][1] for i in order]
        )
        return PartCount(len(order), len(order), METHOD, found)

    @staticmethod
    def _is_open(ray: Ray) -> bool:
        return bool(ray.neighbours) and not ray.corner.status and any(ray.corner.point[:-1])

    def _learn(self, states: Array) -> list[Row]:
        """Return each state's constraint."""
        keys = np.ascontiguousarray(states).view(f"V{states.shape[1]}")[:, 0].tolist()
        if new := {key: i for i, key in enumerate(keys) if key not in self._rows}:
            pieces = Pieces.of(self._problem, states[list(new.values())]).exact(np.arange(len(new)))
            for key, piece in zip(new, pieces.tolist(), strict=True):
                self._rows[key] = row = constraint(piece)
                self._first[row] = min(self._first.get(row, key), key)
        return [self._rows[key] for key in keys]

    def _corners(self, rays: list[Ray]) -> tuple[Array, Array]:
        """Return each ray's point, and a state that is known to be good there."""
        # Every ray but the upright one lies on a piece, and the last constraint is the newest.
        rows = self._epigraph.rows
        pieces = (next(rows[k] for k in reversed(ray.tight) if rows[k][-1]) for ray in rays)
        known = np.frombuffer(b"".join(map(self._first.__getitem__, pieces)), np.uint8)
        points = np.array([ray.corner.point[:-1] for ray in rays], object)
        return points, known.reshape(len(rays), -1)

    def _probe(self, rays: list[Ray], budget: Budget, *, thorough: bool = False) -> None:
        """Confirm each ray's corner, or cut it off, or put it among the hard ones."""
        if not rays:
            return
        points, known = self._corners(rays)
        is_far = points[:, -1] == 0
        far, near = np.flatnonzero(is_far), np.flatnonzero(~is_far)
        answers: list[list[Row]] = [[] for _ in rays]
        is_listed = ~is_far
        if len(far):
            inputs = integer_product(points[far, :-1], self._problem.slopes.T)
            states = np.where(inputs == 0, known[far], inputs > 0).astype(np.uint8)
            for i, row in zip(far.tolist(), self._learn(states), strict=True):
                answers[i].append(row)
        if len(near):
            share = (
                None
                if budget.limited
                else MAX_SEARCH_WORK * len(near) / (len(near) + len(self._hard))
            )
            found = self._search.search(
                points[near], budget, known=known[near], max_work=share, may_split=thorough
            )
            at, states = self._filled(near[found.rows], found.states, points, is_listed)
            for i, row in zip(at.tolist(), self._learn(states), strict=True):
                answers[i].append(row)
        for ray, answer, listed in zip(rays, answers, is_listed.tolist(), strict=True):
            self._settle(ray, answer, listed)

    def _filled(
        self, at: Array, states: Array, points: Array, is_listed: Array
    ) -> tuple[Array, Array]:
        """Give a few OPEN units every value, and many their best; those are then not all listed."""
        problem, is_open = self._problem, states == OPEN
        whole = ~is_open.any(axis=1)
        places, filled = [at[whole]], [states[whole]]
        for k in np.flatnonzero(~whole).tolist():
            units = np.flatnonzero(is_open[k])
            if len(units) <= min(problem.dimension + 1, 4):
                values = list(product((0, 1), repeat=len(units)))
            else:
                constants = problem.bias[units] + problem.couplings[units][:, states[k] == 1].sum(
                    axis=1
                )
                values = [np.column_stack([problem.slopes[units], constants]) @ points[at[k]] > 0]
                is_listed[at[k]] = False
            filled.append(states[k : k + 1].repeat(len(values), axis=0))
            filled[-1][:, units] = values
            places.append(at[k].repeat(len(values)))
        return np.concatenate(places), np.concatenate(filled)

    def _settle(self, ray: Ray, answer: list[Row], is_listed: bool) -> None:
        """Act on the constraints of the states that a probe found; an unfinished one found none."""
        if not ray.neighbours:
            return
        lowest, row = min(
            ((value(r, ray), r) for r in answer if r not in self._used), default=(1, ())
        )
        if lowest < 0:
            self._used.add(row)
            self._waiting.extend(self._epigraph.cut(row, ray))
        elif answer:
            ray.corner.status = (
                _CONFIRMED if not is_listed else _COMPLETE if lowest else _TIES_LISTED
            )
            self._n_confirmed += 1
        else:
            self._hard.append(ray)

    def _refuse_if_hopeless(self, budget: Budget) -> None:
        """Refuse hard probes that would take hours, and vertices that would fill the memory.

        Following one corner down shows how many vertices are left.
        """
        if self._waiting and self._search.work > self._forecast_at and not budget.limited:
            self._forecast_at = 2 * self._search.work
            if hard := list(filter(self._is_open, self._hard)):
                self._search.refuse_if_hopeless(*self._corners(hard))
        expected: float = self._epigraph.n_rays
        if len(self._used) > _DIVE_FROM and not (self._has_dived or budget.limited):
            self._has_dived, steps = True, 0
            while expected < MAX_RAYS and (before := len(self._waiting)):
                if ray := next(filter(self._is_open, reversed(self._waiting)), None):
                    self._probe([ray], budget)
                if len(self._waiting) == before:
                    break
                steps += 1
                expected = self._epigraph.n_rays * 2 ** (steps / self._problem.dimension - 1)
        if expected >= MAX_RAYS:
            raise TooLargeError(f"the regions have over {MAX_RAYS:,} vertices, too many to hold")
