"""Chambers and the characteristic polynomial of any arrangement of hyperplanes."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from softdeep.regions.arrays import Array, Numbers, over_one_denominator, to_array
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.linear import independent_blocks, pivot_columns
from softdeep.regions.counting.core.problem import primitive
from softdeep.regions.errors import InputError


@dataclass(frozen=True)
class ChamberCount:
    """The exact chambers of an arrangement in R^d.

    Attributes
    ----------
    characteristic_polynomial
        The d + 1 coefficients of χ, highest power first.
    n_hyperplanes
        The number of distinct hyperplanes, so without repeats and zero normals.
    """

    characteristic_polynomial: tuple[int, ...]
    n_hyperplanes: int

    @property
    def value(self) -> int:
        """The number of chambers, |χ(−1)|."""
        return sum(map(abs, self.characteristic_polynomial))

    @property
    def dimension(self) -> int:
        """The dimension of the space."""
        return len(self.characteristic_polynomial) - 1

    @property
    def rank(self) -> int:
        """The dimension that the normals span."""
        return sum(map(bool, self.characteristic_polynomial)) - 1

    def _repr_html_(self) -> str:
        from softdeep.regions.display import result_html

        return result_html(self, "value", "bounded")

    @property
    def bounded(self) -> int:
        """The number of bounded chambers: |χ(1)| if the normals span the space, and else 0."""
        return abs(sum(self.characteristic_polynomial)) if self.rank == self.dimension else 0


def count_chambers(normals: Numbers, offsets: Numbers = None) -> ChamberCount:
    """Count the chambers of the hyperplanes ``normals[i] · v + offsets[i] = 0``, exactly.

    `normals` has shape (count, d), and `offsets` defaults to zero. Hyperplanes may repeat or be
    parallel, and a zero normal cuts nothing. The cost grows with the number of chambers.

    Examples
    --------
    >>> lines = count_chambers([[-1, 1], [1, 0], [1, 1], [0, 1]], [-1, 0, -1, 0])
    >>> lines.value, lines.bounded, lines.characteristic_polynomial
    (10, 2, (1, -4, 5))
    """
    a = to_array(normals, "normals")
    a = a.reshape(0, 0) if a.shape == (0,) else a
    if a.ndim != 2:
        raise InputError(f"normals must have shape (count, dimension), got {a.shape}")
    c = np.zeros(len(a)) if offsets is None else to_array(offsets, "offsets")
    if c.shape != (len(a),):
        raise InputError(f"offsets must have shape ({len(a)},), one for each normal, got {c.shape}")
    rows = distinct_hyperplanes(np.column_stack(over_one_denominator(a, c)[0]))
    numbers, _ = whitney_numbers(rows, Budget())
    numbers += [0] * (rows.shape[1] - len(numbers))
    return ChamberCount(tuple((-1) ** k * n for k, n in enumerate(numbers)), len(rows))


def distinct_hyperplanes(rows: Array) -> Array:
    """Return each hyperplane once, in lowest terms, leaving out the rows with a zero normal."""
    kept: dict[tuple[int, ...], None] = {}
    for row in rows.tolist():
        if lead := next(filter(None, row[:-1]), 0):
            kept[tuple(entry if lead > 0 else -entry for entry in primitive(row))] = None
    return np.array(list(kept), dtype=object).reshape(len(kept), rows.shape[1])


def whitney_numbers(rows: Array, budget: Budget) -> tuple[list[int], bool]:
    """Return the sizes of χ's non-zero coefficients, and whether `budget` let them be completed.

    `rows` are distinct hyperplanes (a, c). The numbers add up to the count of chambers; incomplete
    ones are lower bounds.
    """
    rows = rows[:, [*pivot_columns(rows[:, :-1]), -1]]
    size, rank = len(rows), rows.shape[1] - 1
    if size == rank:
        return [math.comb(size, k) for k in range(size + 1)], True
    if rank == 1:
        return [1, size], True
    if len(blocks := independent_blocks(rows[:, :-1])) > 1:
        factors, completes = zip(*(whitney_numbers(rows[b], budget) for b in blocks), strict=True)
        return reduce(np.convolve, (np.array(f, object) for f in factors)).tolist(), all(completes)
    if len(pivot_columns(rows)) == rank:
        numbers, complete = whitney_numbers(_deconed(rows[:, :-1]), budget)
        return [a + b for a, b in zip([*numbers, 0], [0, *numbers], strict=True)], complete
    from softdeep.regions.counting.shortcuts import restriction  # This loads numba.

    return restriction.whitney_numbers(rows, budget)


def _deconed(normals: Array) -> Array:
    """Cut hyperplanes through one point with a parallel of the first; χ loses a factor t − 1."""
    first, others = normals[0], normals[1:]
    pivot = int((first != 0).argmax())
    traces = np.delete(others * first[pivot] - np.outer(others[:, pivot], first), pivot, axis=1)
    return distinct_hyperplanes(np.column_stack([traces, others[:, pivot]]))


def most_chambers(n_hyperplanes: int, dimension: int) -> int:
    """Return Zaslavsky's maximum, which is only an upper bound for a given arrangement."""
    return sum(math.comb(n_hyperplanes, k) for k in range(min(dimension, n_hyperplanes) + 1))
