"""Walk through every state of a machine's free units, a bounded block at a time.

The units fall into independent parts. In each part a large set of mutually unconnected units is
*summed*: given the others, each of them is on or off by itself. Only the others are *listed*.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from softdeep.files import Array, TooLargeError, approximately, report_progress
from softdeep.regions.arrays import binary_states, states_at
from softdeep.regions.budget import Budget
from softdeep.regions.energies import dense
from softdeep.regions.machines import Quadratic, split_unconnected

# Roughly half an hour of work.
MAX_TERMS = 1 << 38
# Small enough to stay in the processor's cache.
_BLOCK_BITS = 16
# From so many listed units on, matrix products repay their set-up.
_DENSE_FROM = 17
# States this far below the best add less than rounding to a sum, even if there are 2^40 of them.
_NEGLIGIBLE = 70.0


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
    _cache: dict[int, tuple[Array, Array, Array]] = field(default_factory=dict)

    @cached_property
    def units(self) -> Array:
        """All the units of the part, in order."""
        return np.union1d(self.listed, self.summed)

    @property
    def n_terms(self) -> int:
        """The work of enumerating the part once."""
        return (len(self.summed) + 1) << len(self.listed)

    @property
    def n_dense_terms(self) -> int:
        """The same work by matrix products."""
        return math.ceil((1 << len(self.units)) / dense.ADVANTAGE)

    @property
    def is_dense(self) -> bool:
        """Whether so little can be summed out that matrix products are quicker."""
        n = len(self.units)
        fits = len(self.listed) >= _DENSE_FROM and len(self.summed) <= dense.last_group(n)
        return fits and n <= dense.MAX_UNITS and self.n_dense_terms < self.n_terms

    @property
    def least_terms(self) -> int:
        """The work in the quicker of the two ways."""
        return self.n_dense_terms if self.is_dense else self.n_terms

    def whole(self, fields: Array) -> tuple[Array, Array]:
        """Return one row's fields and the couplings, for the listed and then the summed units."""
        apart = np.zeros((len(self.summed),) * 2)
        couplings = np.block([[self.among_listed, self.to_summed], [self.to_summed.T, apart]])
        return fields[np.concatenate([self.listed, self.summed])], couplings

    def rounding_bound(self, sizes: Array, n_visible: int) -> Array:
        """Bound the error of any float score or input, at each row; ∞ if one may overflow.

        `sizes` bounds the terms of each field, added up. A score is a sum of some of the terms in
        `total`, and none passes through more than `steps` roundings, so the standard bound for
        sums applies, here with a factor of two to spare.
        """
        total = sizes[:, self.units].sum(axis=1) + abs(self.among_listed).sum()
        total += abs(self.to_summed).sum()
        steps = n_visible + 3 * len(self.units) + 10
        return np.where(total < 1e300, steps * np.finfo(np.float64).eps * total + 1e-290, np.inf)

    @property
    def coarse_split(self) -> int:
        """How many listed units are fixed in a block, so that it stays in the cache."""
        return max(0, len(self.listed) - max(_BLOCK_BITS - len(self.summed).bit_length(), 4))

    def marginal(self, fields: Array) -> Array:
        """Return the probability of each listed state, given one row of fields."""
        blocks = self.blocks(
            fields[None], range(1), self.coarse_split, range(1 << self.coarse_split)
        )
        scores = np.concatenate([block.soft_scores()[0] for block in blocks])
        return np.asarray(np.exp(scores - log_sum_exp(scores)))

    def _low_tables(self, split: int) -> tuple[Array, Array, Array]:
        """Return the states of the listed units from `split` on, their pair scores and inputs."""
        if split not in self._cache:
            low = binary_states(len(self.listed) - split).astype(np.float64)
            pairs = (low @ np.tril(self.among_listed[split:, split:]) * low).sum(axis=1)
            self._cache[split] = (
                np.ascontiguousarray(low.T),
                pairs,
                self.to_summed[split:].T @ low.T,
            )
        return self._cache[split]

    def blocks(
        self, fields: Array, rows: range, split: int, prefixes: Iterable[int]
    ) -> Iterator[Block]:
        """Yield, at these rows, the states whose first `split` units are one of `prefixes`."""
        low, low_pairs, low_inputs = self._low_tables(split)
        step = max(1, (1 << _BLOCK_BITS) // (low_inputs.size + low_pairs.size))
        chosen = fields[rows.start : rows.stop]
        listed, summed = chosen[:, self.listed], chosen[:, self.summed]
        among_high = np.tril(self.among_listed[:split, :split])
        for number in prefixes:
            high = states_at(split, np.array([number]))[0].astype(np.float64)
            shared = listed[:, :split] @ high + high @ among_high @ high
            low_fields = listed[:, split:] + high @ self.among_listed[:split, split:]
            summed_fields = summed + high @ self.to_summed[:split]
            for start in range(0, len(rows), step):
                here, place = slice(start, start + step), rows[start : start + step]
                base = low_fields[here] @ low + low_pairs + shared[here, None]
                inputs = summed_fields[here, :, None] + low_inputs
                yield Block(slice(place.start, place.stop), number << len(low), base, inputs)


class Enumeration:
    """The parts of a score, and the progress of a walk over them for `n_rows` points.

    With `every_state`, a second walk follows that may skip nothing. A walk raises OutOfTime once
    `budget` is spent. A batch that is too large is refused, unless a time limit may end it after
    some of the points. Parts that are `done_otherwise` do not count.
    """

    def __init__(
        self,
        score: Quadratic,
        n_rows: int,
        stage: str,
        *,
        every_state: bool = False,
        budget: Budget | None = None,
        done_otherwise: Callable[[Part], bool] = lambda part: False,
    ) -> None:
        self.score, self._budget = score, budget or Budget()
        self.floats = score.converted(approximately)
        alone = np.flatnonzero(score.places < 0)
        self.parts = []
        if len(alone):
            self.parts.append(Part(alone[:0], alone, np.zeros((0, 0)), np.zeros((0, len(alone)))))
        for summed, listed in split_unconnected(score.couplings != 0):
            links = self.floats.couplings[listed]
            units = score.coupled[listed], score.coupled[summed]
            self.parts.append(Part(*units, links[:, listed], links[:, summed]))
        self._stage, self._done = stage, 0
        walked = [part for part in self.parts if not done_otherwise(part)]
        self.terms_per_row = sum(part.least_terms + every_state * part.n_terms for part in walked)
        self._total = max(n_rows, 1) * self.terms_per_row
        if (self.terms_per_row if self._budget.limited else self._total) > MAX_TERMS:
            widest = max(len(part.listed) for part in walked)
            raise TooLargeError(
                f"this needs about 2^{self._total.bit_length() - 1} terms, as {widest} coupled "
                f"units remain after summing out the unconnected ones; the limit is "
                f"2^{MAX_TERMS.bit_length() - 1}",
                "use fewer coupled units or fewer points",
            )

    def fields(self, points: Array) -> Array:
        """Return each free unit's input from its bias and the visible point, in floats."""
        fields: Array = approximately(points) @ self.floats.slopes.T + self.floats.bias
        return fields

    def blocks(
        self, part: Part, fields: Array, margins: Array | None = None, *, again: bool = False
    ) -> Iterator[Block]:
        """Yield the blocks of `part`, and report progress unless they are walked `again`.

        Given `margins`, blocks that are further than that below a row's best may be left out.
        """

        def tick(n_terms: int) -> None:
            self._tick(0 if again else n_terms)

        coarse = part.coarse_split
        if margins is None or not part.is_dense:
            for block in part.blocks(fields, range(len(fields)), coarse, range(1 << coarse)):
                yield block
                tick(block.base.size + block.inputs.size)
            return
        fine = min(max(0, len(part.listed) - dense.last_group(len(part.units))), 24)
        for row, margin in enumerate(margins.tolist()):
            split, prefixes = (
                fine,
                dense.promising_prefixes(*part.whole(fields[row]), fine, margin, tick),
            )
            # Small blocks are told apart more sharply, but many of them cost more than large ones.
            if coarse < fine and len(prefixes) > 4 * len(
                merged := np.unique(prefixes >> (fine - coarse))
            ):
                split, prefixes = coarse, merged
            for block in part.blocks(fields, range(row, row + 1), split, prefixes.tolist()):
                yield block
                tick(0)

    def log_sums(self, part: Part, fields: Array) -> Array:
        """Return ln Σ exp(score) over the states of `part`, at each row."""
        sums, rows = np.full(len(fields), -np.inf), np.arange(len(fields))
        if part.is_dense:
            quick = [dense.log_sum(*part.whole(row), self._tick) for row in fields]
            sums[:] = [-np.inf if value is None else value for value in quick]
            rows = rows[sums == -np.inf]
        margins = _NEGLIGIBLE + 8 * part.rounding_bound(abs(fields[rows]), 0)
        for block in self.blocks(part, fields[rows], margins, again=part.is_dense):
            here = rows[block.rows]
            sums[here] = np.logaddexp(sums[here], log_sum_exp(block.soft_scores()))
        return sums

    def _tick(self, n_terms: int) -> None:
        self._done += n_terms
        report_progress(self._stage, min(self._done / (self._total or 1), 1.0))
        self._budget.check()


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
            "an energy is past the range of floats (1.8e308)",
            "scale the machine down, or give "
            "exact numbers to the hard minimum, which takes any size",
        )
    return values
