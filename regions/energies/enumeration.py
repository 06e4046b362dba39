"""Walk through every state of a machine's free units, a bounded block at a time.

The units fall into independent parts. In each part a large set of mutually unconnected units is
*summed*: given the others, each of them is on or off by itself. Only the others are *listed*.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softdeep.regions.arrays import Array, approximately, binary_states, states_at
from softdeep.regions.errors import TooLargeError
from softdeep.regions.machines.graph import split_unconnected
from softdeep.regions.machines.quadratic import Quadratic
from softdeep.regions.progress import report_progress

# Roughly half an hour of work.
MAX_TERMS = 1 << 38
# Small enough to stay in the processor's cache.
_BLOCK_BITS = 16


@dataclass(frozen=True)
class Block:
    """Consecutive listed states, from number `first` on, at some rows of a batch.

    `base[row, state]` is the score with every summed unit off, and `inputs[row, unit, state]` is
    what a summed unit adds to it when on.
    """

    rows: slice
    first: int
    base: Array
    inputs: Array

    def hard_scores(self) -> Array:
        """Return the score of each listed state with the best choice of the summed units."""
        scores: Array = self.base + np.maximum(self.inputs, 0).sum(axis=1)
        return scores

    def soft_scores(self) -> Array:
        """Return ln Σ exp(score) over the summed units, for each listed state."""
        scores = self.hard_scores()
        factors = np.abs(self.inputs)
        np.exp(np.negative(factors, out=factors), out=factors)
        factors += 1
        # Each factor is at most 2, so a thousand of them can share one logarithm.
        for start in range(0, factors.shape[1], 1000):
            scores += np.log(factors[:, start : start + 1000].prod(axis=1))
        return scores


@dataclass(frozen=True)
class Part:
    """Units with no link to any others, and their couplings in floats."""

    listed: Array
    summed: Array
    among_listed: Array
    to_summed: Array

    @cached_property
    def units(self) -> Array:
        """All the units of the part, in order."""
        return np.union1d(self.listed, self.summed)

    @property
    def n_terms(self) -> int:
        """The work of enumerating the part once."""
        return (len(self.summed) + 1) << len(self.listed)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        """The states of the last listed units, with their pair scores and summed units' inputs."""
        n_low = min(len(self.listed), max(_BLOCK_BITS - len(self.summed).bit_length(), 4))
        split = len(self.listed) - n_low
        low = binary_states(n_low).astype(np.float64)
        pairs = (low @ np.tril(self.among_listed[split:, split:]) * low).sum(axis=1)
        return np.ascontiguousarray(low.T), pairs, self.to_summed[split:].T @ low.T

    def blocks(self, fields: Array) -> Iterator[Block]:
        """Yield every listed state, in lexicographic order, at each row of `fields`."""
        low, low_pairs, low_inputs = self._tables
        split = len(self.listed) - len(low)
        step = max(1, (1 << _BLOCK_BITS) // (low_inputs.size + low_pairs.size))
        listed, summed = fields[:, self.listed], fields[:, self.summed]
        among_high = np.tril(self.among_listed[:split, :split])
        for number in range(1 << split):
            high = states_at(split, np.array([number]))[0].astype(np.float64)
            shared = listed[:, :split] @ high + high @ among_high @ high
            low_fields = listed[:, split:] + high @ self.among_listed[:split, split:]
            summed_fields = summed + high @ self.to_summed[:split]
            for start in range(0, len(fields), step):
                rows = slice(start, start + step)
                base = low_fields[rows] @ low + low_pairs + shared[rows, None]
                yield Block(
                    rows, number << len(low), base, summed_fields[rows, :, None] + low_inputs
                )


class Enumeration:
    """The parts of a score, and the progress of `passes` walks over them for `n_rows` points.

    `checkpoint` is called after each block, and may raise to stop the work. A batch that is too
    large is refused, unless the work `may_stop` in this way after some of the points.
    """

    def __init__(
        self,
        score: Quadratic,
        n_rows: int,
        stage: str,
        *,
        passes: int = 1,
        checkpoint: Callable[[], None] = lambda: None,
        may_stop: bool = False,
    ) -> None:
        self.score, self._checkpoint = score, checkpoint
        self.floats = score.converted(approximately)
        alone = np.setdiff1d(np.arange(len(score.bias)), score.coupled)
        splits = [(alone, alone[:0])] if len(alone) else []
        splits += [
            (score.coupled[summed], score.coupled[listed])
            for summed, listed in split_unconnected(score.couplings != 0)
        ]
        between = self.floats.between
        self.parts = [Part(l, s, between(l, l), between(l, s)) for s, l in splits]
        self._stage, self._done = stage, 0
        self.terms_per_row = sum(part.n_terms for part in self.parts)
        self._total = passes * max(n_rows, 1) * self.terms_per_row
        if (self.terms_per_row if may_stop else self._total) > MAX_TERMS:
            widest = max(len(part.listed) for part in self.parts)
            raise TooLargeError(
                f"this needs about 2^{self._total.bit_length() - 1} terms, as {widest} coupled "
                f"units remain after summing out the unconnected ones; the limit is "
                f"2^{MAX_TERMS.bit_length() - 1}, so use fewer coupled units or fewer points"
            )

    def fields(self, points: Array) -> Array:
        """Return each free unit's input from its bias and the visible point, in floats."""
        fields: Array = approximately(points) @ self.floats.slopes.T + self.floats.bias
        return fields

    def blocks(self, part: Part, fields: Array) -> Iterator[Block]:
        """Yield the blocks of `part`, and report progress."""
        for block in part.blocks(fields):
            yield block
            self._done += block.base.size + block.inputs.size
            report_progress(self._stage, self._done / self._total)
            self._checkpoint()


def log_sum_exp(scores: Array) -> Array:
    """Return ln Σ exp over the last axis; a row of −∞ gives −∞."""
    top = scores.max(axis=-1, initial=-np.inf)
    shift = np.where(top == -np.inf, 0, top)
    with np.errstate(divide="ignore"):
        total: Array = shift + np.log(np.exp(scores - shift[..., None]).sum(axis=-1))
    return total


def in_float_range(values: Array) -> Array:
    """Return `values`, unless their computation overflowed."""
    if not np.isfinite(values).all():
        raise TooLargeError(
            "an energy is past the range of floats (1.8e308); scale the machine down, or give "
            "exact numbers to the hard minimum, which takes any size"
        )
    return values
