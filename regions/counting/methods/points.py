"""Counts over finitely many points, the cube's vertices or rows of data: minimise at each."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from softdeep.files import Array, TooLargeError, report_progress
from softdeep.regions.arrays import binary_states, exactly, states_at
from softdeep.regions.budget import Budget, OutOfTime
from softdeep.regions.counting.problem import PartCount, Point, Problem
from softdeep.regions.energies import Minimiser, NearTies
from softdeep.regions.machines import Quadratic

MAX_CUBE_DIMENSION = 26
_CHUNK = 1 << 16
METHOD = "minimising at each point"
# Past so many tied pieces the weak count is given up; the strict one never needs them.
MAX_TIED_PIECES = 2_000_000
# Tied pieces, as a key for the slope and the first state with it, read as a binary number.
Tied = dict[int, int]


@dataclass(frozen=True)
class AtPoints:
    """Regions as packed states, each with the number of a row or, without `rows`, of a vertex."""

    problem: Problem
    states: list[bytes]
    numbers: list[int]
    rows: Array | None

    def state(self, i: int) -> Array:
        return np.unpackbits(np.frombuffer(self.states[i], np.uint8), count=self.problem.n_units)

    def witness(self, i: int) -> Point:
        at = np.array(self.numbers[i : i + 1])
        (point,) = states_at(self.problem.dimension, at) if self.rows is None else self.rows[at]
        return [Fraction(x) for x in exactly(point)]


def count_on_cube(problem: Problem, budget: Budget) -> PartCount:
    """Count the regions at the vertices of the cube."""
    d = problem.dimension
    if d <= MAX_CUBE_DIMENSION:
        return count_over_rows(problem, None, budget)
    if not budget.limited:
        raise TooLargeError(
            f"the cube of {d} connected visible units has 2^{d} vertices, and the limit is "
            f"2^{MAX_CUBE_DIMENSION}"
        )
    # No time limit is long enough, and vertices spread over the cube see the most regions.
    sample = np.random.default_rng(0).integers(2, size=(_CHUNK, d), dtype=np.uint8)
    found = count_over_rows(problem, sample, budget).lower
    return PartCount(found, 1 << min(d, int(problem.sloped.sum())), METHOD)


def count_over_rows(problem: Problem, rows: Array | None, budget: Budget) -> PartCount:
    """Count the regions at these points or, without any, at every vertex."""
    d = problem.dimension
    size = 1 << d if rows is None else len(rows)
    vertices = (binary_states(d, at, min(at + _CHUNK, size)) for at in range(0, size, _CHUNK))
    try:
        lowest = lowest_pieces(problem.score, vertices if rows is None else [rows], size, budget)
    except TooLargeError:
        if not budget.limited:
            raise
        lowest = LowestPieces()
    found = sorted(lowest.alone)
    upper = min(len(found) + size - lowest.n_seen, 1 << int(problem.sloped.sum()))
    if lowest.n_seen < size:
        # Claiming no more than this keeps an unfinished count from passing as a finished one.
        return PartCount(min(len(found), upper - 1), upper, METHOD)
    regions = AtPoints(problem, found, [lowest.alone[key][0] for key in found], rows)
    shares = [Fraction(lowest.alone[key][1], size) for key in found]
    return PartCount(len(found), upper, METHOD, regions, lowest.weak, shares)


@dataclass
class LowestPieces:
    """What is lowest at the first `n_seen` points.

    A piece is known by its first state, in packed bits. `alone` maps each piece that is alone
    lowest somewhere to the first such point's number and the number of such points. `tied` has the
    pieces that share a minimum, or is None if they were too many.
    """

    alone: dict[bytes, list[int]] = field(default_factory=dict)
    tied: set[bytes] | None = field(default_factory=set)
    n_seen: int = 0

    @property
    def weak(self) -> int | None:
        """The number of pieces that are lowest at some point, tied or not."""
        return None if self.tied is None else len(self.tied.union(self.alone))


def lowest_pieces(
    score: Quadratic, chunks: Iterable[Array], n_points: int, budget: Budget
) -> LowestPieces:
    """Visit the `n_points` rows that `chunks` yields, or as many as `budget` allows."""
    minimiser = Minimiser(score, n_points, exact=True, budget=budget)
    visitor, step = _Visitor(minimiser, len(score.bias)), minimiser.rows_at_once
    with suppress(OutOfTime):
        for chunk in chunks:
            for start in range(0, len(chunk), step):
                visitor.visit(chunk[start : start + step])
                report_progress(METHOD, visitor.lowest.n_seen / n_points)
    return visitor.lowest


class _Visitor:
    def __init__(self, minimiser: Minimiser, n: int) -> None:
        self._minimiser = minimiser
        self._n_bytes = n // 8 + 1
        self._top_bit = 8 * self._n_bytes - 1
        self.lowest = LowestPieces()

    @cached_property
    def _slope_keys(self) -> Array:
        """An integer for each unit's slope, such that sums of them are equal only if slopes are."""
        slopes = self._minimiser.energies.integers[0].slopes
        keys = np.zeros(len(slopes), dtype=object)
        for column in slopes.T:
            keys = keys * (int(abs(column).sum()) + 1) + column
        return keys

    def visit(self, points: Array) -> None:
        states, near_ties = self._minimiser.screen(points)
        ties: dict[int, list[list[tuple[Array, Array]]]] = {}
        for close in near_ties:
            for row, minimisers in self._minimisers(close).items():
                states[row, close.part.units] = 0
                if self._share_a_slope(minimisers):
                    states[row, min((on for on, _ in minimisers), key=self._number)] = 1
                else:
                    ties.setdefault(row, []).append(minimisers)
        packed = np.packbits(np.pad(states, ((0, 0), (0, 1))), axis=1)
        for row, parts in ties.items():
            self._record_tie(int.from_bytes(packed[row].tobytes()), parts)
        rows = np.delete(np.arange(len(points)), list(ties))
        keys = np.ascontiguousarray(packed[rows]).view(f"V{self._n_bytes}")[:, 0]
        distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
        numbers = (self.lowest.n_seen + rows[first]).tolist()
        for key, number, count in zip(distinct.tolist(), numbers, counts.tolist(), strict=True):
            self.lowest.alone.setdefault(key, [number, 0])[1] += count
        self.lowest.n_seen += len(points)

    def _minimisers(self, close: NearTies) -> dict[int, list[tuple[Array, Array]]]:
        """Return, by row, each minimiser's units that are on, and those that may be as well."""
        best: dict[int, int] = {}
        found: dict[int, list[tuple[Array, Array]]] = {}
        for row, score, state, indifferent in self._minimiser.contenders(close):
            if row not in best or score > best[row]:
                best[row], found[row] = score, []
            if score == best[row]:
                found[row].append((close.part.units[state == 1], close.part.units[indifferent]))
        return found

    def _share_a_slope(self, minimisers: list[tuple[Array, Array]]) -> bool:
        keys = self._slope_keys
        if any(keys[optional].any() for _, optional in minimisers):
            return False
        return len(minimisers) == 1 or len({keys[on].sum() for on, _ in minimisers}) == 1

    def _number(self, units: Array) -> int:
        return sum(1 << (self._top_bit - unit) for unit in units.tolist())

    def _record_tie(self, base: int, parts: list[list[tuple[Array, Array]]]) -> None:
        if self.lowest.tied is None:
            return
        try:
            pieces = {0: base}
            for minimisers in parts:
                pieces = _combined(pieces, self._pieces_of(minimisers))
            self.lowest.tied.update(state.to_bytes(self._n_bytes) for state in pieces.values())
            if len(self.lowest.tied) > MAX_TIED_PIECES:
                raise OverflowError
        except OverflowError:
            self.lowest.tied = None

    def _pieces_of(self, minimisers: list[tuple[Array, Array]]) -> Tied:
        keys, pieces = self._slope_keys, Tied()
        for on, optional in minimisers:
            options = {int(keys[on].sum()): self._number(on)}
            for unit in optional.tolist():
                if keys[unit]:
                    options = _combined(options, {0: 0, keys[unit]: 1 << (self._top_bit - unit)})
            for key, state in options.items():
                pieces[key] = min(pieces.get(key, state), state)
        return pieces


def _combined(first: Tied, second: Tied) -> Tied:
    """Return the pieces that take one choice from each of two disjoint sets of units."""
    if len(first) * len(second) > MAX_TIED_PIECES:
        raise OverflowError
    pieces = Tied()
    for key, state in first.items():
        for other_key, other_state in second.items():
            total = state | other_state
            pieces[key + other_key] = min(pieces.get(key + other_key, total), total)
    return pieces
