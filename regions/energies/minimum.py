"""The state of least energy, decided exactly, and its energy.

Floats narrow the states down, by enumeration or by branch and bound, whichever is cheaper. Where a
rigorous bound on their rounding leaves more than one, integers decide.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from softdeep.files import Array, Numbers, TooLargeError, approximately
from softdeep.regions.arrays import Batch, integer_product, states_at, to_integers
from softdeep.regions.budget import Budget, OutOfTime
from softdeep.regions.energies.enumeration import MAX_TERMS, Enumeration, Part
from softdeep.regions.energies.states import OPEN, Energies
from softdeep.regions.machines import Machine, Quadratic, check_machine

if TYPE_CHECKING:
    from softdeep.regions.energies.branch_and_bound import BranchAndBound

MAX_SEARCHED_UNITS = 1_000

# Added to every magnitude, so that the error bound also covers numbers that underflow.
_TINY = 1e-150
# Below these numbers of terms, at one point and at all, enumeration ends before a search would.
_SEARCH_FROM, _LOAD_FROM = 1 << 15, 1 << 24


@dataclass(frozen=True)
class NearTies:
    """Points, by their `rows` in the batch, at which floats could not single out a part's best.

    `blocks` yields places in `rows`, each with a state that may be best. Its OPEN units are
    mutually unlinked, and are left to their inputs.
    """

    part: Part
    rows: Array
    points: Array
    blocks: Iterable[tuple[Array, Array]]


def branch_and_bound_for(slopes: Array, bias: Array, couplings: Array) -> "BranchAndBound":
    """Return the search for these integer parameters. Only this loads numba."""
    from softdeep.regions.energies.branch_and_bound import BranchAndBound

    return BranchAndBound(slopes, bias, couplings)


class Minimiser:
    """Finds the lexicographically first state of least energy at each point."""

    def __init__(
        self, score: Quadratic, n_rows: int, *, exact: bool, budget: Budget | None = None
    ) -> None:
        self._budget, self._n_rows = budget or Budget(), n_rows
        self._enumeration = Enumeration(
            score, n_rows, "minimising the energy", budget=budget, done_otherwise=self._is_searched
        )
        self._searches: dict[int, BranchAndBound] = {}
        self.energies = Energies(score, exact=exact)

    def _is_searched(self, part: Part) -> bool:
        n, terms = len(part.units), part.least_terms
        is_long = terms > max(_SEARCH_FROM, n**3 // 2) and terms * self._n_rows > _LOAD_FROM
        return is_long and n <= MAX_SEARCHED_UNITS

    @property
    def rows_at_once(self) -> int:
        """How many points make a step that is soon over."""
        step = max(1, (1 << 22) // (self._enumeration.terms_per_row + 1))
        return min(step, 256) if any(map(self._is_searched, self._enumeration.parts)) else step

    def states(self, points: Array) -> Array:
        """Return one 0/1 row for each row of `points`."""
        states, near_ties = self.screen(points)
        for close in near_ties:
            winners: dict[int, tuple[int, bytes]] = {}
            for row, score, state, _ in self.contenders(close):
                entry = (-score, state.tobytes())
                winners[row] = min(winners.get(row, entry), entry)
            for row, (_, best) in winners.items():
                states[row, close.part.units] = np.frombuffer(best, np.uint8)
        return states

    def screen(self, points: Array) -> tuple[Array, list[NearTies]]:
        """Return states that are the only minimisers, but for the near ties that come with them."""
        states, near_ties = np.zeros((len(points), len(self._enumeration.score.bias)), np.uint8), []
        for number, part in enumerate(self._enumeration.parts):
            close = self._is_searched(part) and self._search(number, points, states)
            close = close or self._enumerate(part, points, states)
            near_ties += [close] * bool(len(close.rows))
        return states, near_ties

    def _search(self, number: int, points: Array, states: Array) -> NearTies | None:
        """Write one part's states, or return None if enumeration would be quicker after all."""
        part, (score, _) = self._enumeration.parts[number], self.energies.integers
        if number not in self._searches:
            couplings = score.between(part.units, part.units)
            self._searches[number] = branch_and_bound_for(
                score.slopes[part.units], score.bias[part.units], couplings
            )
        numerators, denominator = to_integers(points)
        homogeneous = np.column_stack([numerators, np.full(len(points), denominator, object)])
        can_list = part.least_terms * (1 if self._budget.limited else self._n_rows) <= MAX_TERMS
        limit = part.least_terms * len(points) if can_list else None
        try:
            found = self._searches[number].search(homogeneous, self._budget, max_work=limit)
        except TooLargeError:
            if can_list:
                return None
            raise
        if not found.finished.all():
            raise OutOfTime
        states[np.ix_(found.rows, part.units)] = found.states
        is_close = np.bincount(found.rows, 1 + (found.states == OPEN).any(axis=1), len(points)) > 1
        rows, kept = np.flatnonzero(is_close), is_close[found.rows]
        block = np.searchsorted(rows, found.rows[kept]), found.states[kept]
        return NearTies(part, rows, points[rows], [block])

    @np.errstate(all="ignore")
    def _enumerate(self, part: Part, points: Array, states: Array) -> NearTies:
        """Write one part's states."""
        floats, fields = self._enumeration.floats, self._enumeration.fields(points)
        sizes = (abs(approximately(points)) + _TINY) @ (abs(floats.slopes.T) + _TINY)
        error = part.rounding_bound(sizes + abs(floats.bias), points.shape[1])
        # Two scores are compared, and the choice of blocks rests on two more.
        margins = 4 * error
        best, runner_up, index = self._two_best(part, fields, margins)
        listed = states_at(len(part.listed), index)
        inputs = fields[:, part.summed] + listed @ part.to_summed
        states[:, part.listed], states[:, part.summed] = listed, inputs > 0
        # Written so that a NaN, from overflow, counts as a near tie.
        sure = (best - runner_up > margins) & (abs(inputs) > error[:, None]).all(axis=1)
        rows = np.flatnonzero(~sure)
        blocks = self._in_the_running(part, fields[rows], best[rows], margins[rows])
        return NearTies(part, rows, points[rows], blocks)

    def _two_best(self, part: Part, fields: Array, margins: Array) -> tuple[Array, Array, Array]:
        best, runner_up = np.full((2, len(fields)), -np.inf)
        index = np.zeros(len(fields), dtype=np.int64)
        for block in self._enumeration.blocks(part, fields, margins):
            rows, scores = block.rows, block.hard_scores()
            at = np.arange(len(scores)), scores.argmax(axis=1)
            top = scores[at]
            scores[at] = np.minimum(top, best[rows])
            runner_up[rows] = np.maximum(runner_up[rows], scores.max(axis=1))
            index[rows] = np.where(top > best[rows], block.first + at[1], index[rows])
            best[rows] = np.maximum(best[rows], top)
        return best, runner_up, index

    def contenders(self, close: NearTies) -> Iterator[tuple[int, int, Array, Array]]:
        """Yield a row, an exact score, a state of the part, and which of its units are indifferent.

        Those units are off, and turning on any of them keeps the score. In this form every
        minimiser is yielded, along with some states that are nearly as good.
        """
        units, (score, _) = close.part.units, self.energies.integers
        _, fields, denominator = self.energies.integer_fields(close.points)
        for rows, states in close.blocks:
            on, own = states == 1, fields[np.ix_(rows, units)]
            used = np.flatnonzero(on.any(axis=0))
            pulls = integer_product(states[:, used] & 1, score.between(units[used], units))
            inputs = own + pulls * denominator
            gains = np.where(states == OPEN, np.maximum(inputs, 0), 0)
            scores = np.where(on, own + inputs, 0).sum(axis=1) // 2 + gains.sum(axis=1)
            best, indifferent = (
                (on | (gains > 0)).astype(np.uint8),
                (states == OPEN) & (inputs == 0),
            )
            yield from zip(close.rows[rows].tolist(), scores, best, indifferent, strict=True)

    def _in_the_running(
        self, part: Part, fields: Array, best: Array, margins: Array
    ) -> Iterator[tuple[Array, Array]]:
        blocks = self._enumeration.blocks(part, fields, margins, again=True)
        while True:
            # A generator must not yield inside errstate, which would leak to its caller.
            with np.errstate(all="ignore"):
                if (block := next(blocks, None)) is None:
                    return
                floors = (best - margins)[block.rows, None]
                rows, columns = np.nonzero(~(block.hard_scores() < floors))
            if len(rows):
                states = np.full((len(rows), len(part.units)), OPEN, np.uint8)
                listed = states_at(len(part.listed), block.first + columns)
                states[:, np.searchsorted(part.units, part.listed)] = listed
                yield block.rows.start + rows, states


def hard_min_state(machine: Machine, v: Numbers) -> Any:
    """Return the hidden state H that minimises E(v, H); of several, the lexicographically first.

    The choice is exact for floats too.

    Parameters
    ----------
    machine, v
        As in `free_energy`.

    Returns
    -------
    array
        Of shape (n_hidden,) or (batch, n_hidden), with the hidden layers in order.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> hard_min_state(gbm(3), [5.5]).tolist()
    [0, 1, 1]
    """
    batch, minimiser = _prepare(machine, v)
    return batch.shaped(batch.map(minimiser.states, machine.n_hidden).astype(np.int64))


def hard_min_free_energy(machine: Machine, v: Numbers) -> Any:
    """Return F̂(v) = min_H E(v, H), Kiwaki's Definition 1.

    The result is in Fractions if the machine and `v` are both exact, and in floats otherwise. The
    cost is exponential at worst, but a hundred coupled units mostly take under a second.

    Parameters
    ----------
    machine, v
        As in `free_energy`.

    Returns
    -------
    Fraction, float or array
        F̂ at each point.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> hard_min_free_energy(gbm(3), ["7/2"]), hard_min_free_energy(gbm(3), [3.5])
    (Fraction(-8, 1), -8.0)
    """
    batch, minimiser = _prepare(machine, v)

    def lowest(points: Array) -> Array:
        return minimiser.energies(points, minimiser.states(points))

    return batch.shaped(batch.map(lowest, machine.n_hidden))


def _prepare(machine: Machine, v: Numbers) -> tuple[Batch, Minimiser]:
    check_machine(machine)
    batch = Batch(v, machine.n_visible)
    return batch, Minimiser(
        Quadratic.of(machine), len(batch.rows), exact=machine.exact and batch.exact
    )


@dataclass(frozen=True)
class GroundState:
    """The state of least energy over all units; of several, the lexicographically first."""

    visible: tuple[int, ...]
    hidden: tuple[int, ...]
    energy: Fraction | float


def ground_state(machine: Machine) -> GroundState:
    """Return the 0/1 state of all units, visible ones included, with the least energy.

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    GroundState
        The state, chosen exactly, and its energy.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> ground_state(gbm(2))
    GroundState(visible=(1,), hidden=(0, 1), energy=Fraction(-1, 1))
    """
    check_machine(machine)
    score = Quadratic.of(machine, clamp_visible=False)
    minimiser = Minimiser(score, 1, exact=machine.exact)
    nowhere = np.zeros((1, 0))
    states = minimiser.states(nowhere)
    bits, split = tuple(states[0].tolist()), machine.n_visible
    return GroundState(bits[:split], bits[split:], minimiser.energies(nowhere, states).item(0))
