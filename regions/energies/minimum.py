"""The state of least energy, decided exactly, and its energy.

Floats find the best state and the runner-up. Where a rigorous bound on their rounding cannot
separate the two, integers decide among the states that are still in the running.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from softdeep.files import Array, Numbers, approximately
from softdeep.regions.arrays import Batch, integer_product, states_at
from softdeep.regions.energies.enumeration import Enumeration, Part
from softdeep.regions.energies.states import Energies
from softdeep.regions.machines import Machine, Quadratic, check_machine, exact_pair_scores

# Added to every magnitude, so that the error bound also covers numbers that underflow.
_TINY = 1e-150


@dataclass(frozen=True)
class NearTies:
    """Points at which floats could not single out one part's best state.

    A minimiser's float score is within the point's margin of the `best` one.
    """

    part: Part
    rows: Array
    points: Array
    fields: Array
    best: Array
    margins: Array


class Minimiser:
    """Finds the lexicographically first state of least energy at each point."""

    def __init__(self, enumeration: Enumeration, *, exact: bool) -> None:
        self._enumeration = enumeration
        self.energies = Energies(enumeration.score, exact=exact)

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

    @np.errstate(all="ignore")
    def screen(self, points: Array) -> tuple[Array, list[NearTies]]:
        """Return states that are the only minimisers, but for the near ties that come with them."""
        floats = self._enumeration.floats
        fields = self._enumeration.fields(points)
        sizes = (abs(approximately(points)) + _TINY) @ (abs(floats.slopes.T) + _TINY)
        sizes += abs(floats.bias)
        states, near_ties = np.zeros(fields.shape, dtype=np.uint8), []
        for part in self._enumeration.parts:
            error = part.rounding_bound(sizes, points.shape[1])
            # Two scores are compared, and the choice of blocks rests on two more.
            margins = 4 * error
            best, runner_up, index = self._two_best(part, fields, margins)
            listed = states_at(len(part.listed), index)
            inputs = fields[:, part.summed] + listed @ part.to_summed
            states[:, part.listed], states[:, part.summed] = listed, inputs > 0
            # Written so that a NaN, from overflow, counts as close.
            sure = (best - runner_up > margins) & (abs(inputs) > error[:, None]).all(axis=1)
            if not sure.all():
                rows = np.flatnonzero(~sure)
                close = points[rows], fields[rows], best[rows], margins[rows]
                near_ties.append(NearTies(part, rows, *close))
        return states, near_ties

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
        part, (score, _) = close.part, self.energies.integers
        _, fields, denominator = self.energies.integer_fields(close.points)
        among = score.between(part.listed, part.listed) * denominator
        across = score.between(part.listed, part.summed) * denominator
        order = np.argsort(np.concatenate([part.listed, part.summed]))
        for rows, numbers in self._in_the_running(close):
            listed = states_at(len(part.listed), numbers)
            inputs = fields[np.ix_(rows, part.summed)] + integer_product(listed, across)
            scores = (fields[np.ix_(rows, part.listed)] * listed).sum(axis=1)
            scores += exact_pair_scores(listed, among) + np.maximum(inputs, 0).sum(axis=1)
            states = np.hstack([listed, inputs > 0])[:, order]
            indifferent = np.hstack([np.zeros(listed.shape, bool), inputs == 0])[:, order]
            yield from zip(close.rows[rows].tolist(), scores, states, indifferent, strict=True)

    def _in_the_running(self, close: NearTies) -> Iterator[tuple[Array, Array]]:
        blocks = self._enumeration.blocks(close.part, close.fields, close.margins, again=True)
        while True:
            # A generator must not yield inside errstate, which would leak to its caller.
            with np.errstate(all="ignore"):
                if (block := next(blocks, None)) is None:
                    return
                floors = (close.best - close.margins)[block.rows, None]
                rows, columns = np.nonzero(~(block.hard_scores() < floors))
            if len(rows):
                yield block.rows.start + rows, block.first + columns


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
    cost is exponential in the coupled hidden units that cannot be summed out.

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
    enumeration = Enumeration(Quadratic.of(machine), len(batch.rows), "minimising the energy")
    return batch, Minimiser(enumeration, exact=machine.exact and batch.exact)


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
    minimiser = Minimiser(Enumeration(score, 1, "minimising the energy"), exact=machine.exact)
    nowhere = np.zeros((1, 0))
    states = minimiser.states(nowhere)
    bits, split = tuple(states[0].tolist()), machine.n_visible
    return GroundState(bits[:split], bits[split:], minimiser.energies(nowhere, states).item(0))
