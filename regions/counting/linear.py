"""Exact linear algebra and strict linear inequalities, in Python ints.

What is not zero modulo a prime is not zero. So independence and connection are often settled
there at once, and only their absence needs integers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mat

from softdeep.files import Array
from softdeep.regions.arrays import to_flint
from softdeep.regions.machines import components

_PRIME = (1 << 61) - 1
_FREE, _CAP = -2, -1
# After so many pivots Bland's rule takes over, which cannot cycle.
_GREEDY_PIVOTS = 50


def _pivots(reduced: Any, rank: int) -> Array:
    columns: list[int] = []
    for column in range(reduced.ncols()):
        if len(columns) < rank and reduced[len(columns), column]:
            columns.append(column)
    return np.array(columns, dtype=np.intp)


def _modular_rref(matrix: Array) -> tuple[Any, int]:
    residues = [entry % _PRIME for entry in matrix.ravel().tolist()]
    reduced, rank = nmod_mat(len(matrix), matrix.shape[1], residues, _PRIME).rref()
    return reduced, rank


def pivot_columns(matrix: Array) -> Array:
    """Return a largest set of linearly independent columns."""
    # Of a large matrix the leading square nearly always settles it.
    size = min(matrix.shape)
    if _modular_rref(matrix[:size, :size])[1] == size:
        return np.arange(size)
    exact = to_flint(matrix)
    reduced, rank = nmod_mat(exact, _PRIME).rref()
    # Elimination in integers is far quicker with the fewer columns.
    narrow = exact if matrix.shape[0] >= matrix.shape[1] else exact.transpose()
    if rank < min(matrix.shape) and rank < narrow.rref()[2]:
        reduced, _, rank = exact.rref()
    return _pivots(reduced, rank)


def independent_blocks(vectors: Array) -> list[Array]:
    """Split non-zero rows that span their space into the most sets whose spans are independent."""
    size = vectors.shape[1]
    # Once a basis is one block, so is everything; mostly one more vector suffices to join it.
    for some in (vectors[: size + 1], vectors):
        reduced, rank = _modular_rref(some.T)
        if rank == size and len(_blocks(reduced, rank)) == 1:
            return [np.arange(len(vectors))]
    reduced, _, rank = to_flint(vectors.T).rref()
    return _blocks(reduced, rank)


def _blocks(reduced: Any, rank: int) -> list[Array]:
    """Two vectors of the basis belong together if some other vector needs both."""
    uses = np.array(list(map(bool, reduced.entries()))).reshape(reduced.nrows(), -1)[:rank]
    linked = uses.astype(np.float32) @ uses.T > 0
    np.fill_diagonal(linked, False)
    return [np.flatnonzero(uses[basis].any(axis=0)) for basis in components(linked)]


def solve(matrix: Array, targets: Array) -> tuple[Array, int]:
    """Return X and a positive q with ``matrix @ X == q * targets``, for a regular `matrix`."""
    numerators, denominator = to_flint(matrix).solve(to_flint(targets)).numer_denom()
    entries = np.array(list(map(int, numerators.entries())), dtype=object)
    return entries.reshape(targets.shape), int(denominator)


def kernel_vector(rows: list[list[int]]) -> list[int]:
    """Return a non-zero y with Σ y_i rows[i] = 0, for rows that are dependent in just one way."""
    basis, _ = fmpz_mat(rows).transpose().nullspace()
    return [int(basis[i, 0]) for i in range(len(rows))]


@dataclass(frozen=True)
class Empty:
    """Positive multipliers, by row, under which the slopes cancel and the constants are ≤ 0."""

    multipliers: dict[int, int]


def dot(left: Sequence[int], right: Sequence[int]) -> int:
    """Return the inner product, over the length of the shorter."""
    total: int = sum(map(mul, left, right))
    return total


def interior_point(rows: Sequence[Sequence[int]], dimension: int) -> list[int] | Empty:
    """Return a point (x, w), standing for x / w, with a·x + c w > 0 for each row (a, c), or Empty.

    This is the dual simplex of `simplex_kernel.py` with fraction-free pivots: the inverse of the
    basis is `edges` over `determinant`.

    Examples
    --------
    >>> interior_point([[1, 0], [-1, 1]], 1)  # 0 < x < 1
    [1, 2]
    >>> interior_point([[2, 0], [-1, 0]], 1)  # 0 < 2x and x < 0
    Empty(multipliers={0: 1, 1: 2})
    """
    d = dimension
    norms = [sum(map(abs, row[:d])) for row in rows]
    for i, row in enumerate(rows):
        if not norms[i] and row[d] <= 0:
            return Empty({i: 1})
    sloped = [i for i, norm in enumerate(norms) if norm]
    cap = 1 + min((abs(rows[i][d]) // norms[i] for i in sloped), default=0)
    basis = [_FREE] * d + [_CAP]
    edges = [[int(r == j) * (-1 if r == d else 1) for j in range(d + 1)] for r in range(d + 1)]
    determinant, pivots = 1, 0
    while True:
        constants = [0 if i == _FREE else cap if i == _CAP else rows[i][d] for i in basis]
        *x, depth = (-dot(constants, column) for column in zip(*edges, strict=True))
        if depth <= 0:
            used = {i: -edge[d] for i, edge in zip(basis, edges, strict=True) if edge[d]}
            return Empty(dict(sorted(zip(used, primitive([*used.values()]), strict=True))))
        x.append(determinant)
        slacks = {i: dot(rows[i], x) for i in sloped}
        short = [i for i in sloped if slacks[i] < norms[i] * depth]
        if all(2 * slacks[i] >= norms[i] * depth for i in short):
            return _shortened(x, depth)
        pivots += 1
        worst = min(short, key=lambda i: (slacks[i] << 8) // (norms[i] * depth))
        entering = worst if pivots < _GREEDY_PIVOTS else short[0]
        row = [*rows[entering][:d], -norms[entering]]
        rates = [dot(row, edge) for edge in edges]
        leaving = _leaving(basis, edges, rates)
        edges, determinant = _pivoted(edges, rates, leaving, determinant)
        basis[leaving] = entering


def _leaving(basis: list[int], edges: list[list[int]], rates: list[int]) -> int:
    best = -1
    for r in sorted(range(len(basis)), key=basis.__getitem__):
        if basis[r] == _FREE and rates[r]:
            return r
        if rates[r] > 0 and (best < 0 or edges[r][-1] * rates[best] > edges[best][-1] * rates[r]):
            best = r
    return best


def _pivoted(
    edges: list[list[int]], rates: list[int], leaving: int, determinant: int
) -> tuple[list[list[int]], int]:
    pivot = abs(rates[leaving])
    new = edges[leaving] if rates[leaving] > 0 else [-entry for entry in edges[leaving]]
    return [
        [(a * pivot - rate * b) // determinant for a, b in zip(edge, new, strict=True)]
        if r != leaving
        else new
        for r, (edge, rate) in enumerate(zip(edges, rates, strict=True))
    ], pivot


def _shortened(point: list[int], depth: int) -> list[int]:
    """Round to a dyadic grid. No coordinate moves by over depth / 4, so no row is crossed."""
    *x, w = point
    grid = 1 << max(0, (2 * w // depth).bit_length())
    return primitive([(2 * entry * grid + w) // (2 * w) for entry in x] + [grid])


def primitive(row: list[int]) -> list[int]:
    """Return `row` divided by its greatest common divisor."""
    divisor = math.gcd(*row) or 1
    return [entry // divisor for entry in row]


def distinct_hyperplanes(rows: Array) -> Array:
    """Return each hyperplane once, in lowest terms, leaving out the rows with a zero normal."""
    kept: dict[tuple[int, ...], None] = {}
    for row in rows.tolist():
        if lead := next(filter(None, row[:-1]), 0):
            kept[tuple(entry if lead > 0 else -entry for entry in primitive(row))] = None
    return np.array(list(kept), dtype=object).reshape(len(kept), rows.shape[1])


def most_chambers(n_hyperplanes: int, dimension: int) -> int:
    """Return Zaslavsky's maximum, which is only an upper bound for a given arrangement."""
    return sum(math.comb(n_hyperplanes, k) for k in range(min(dimension, n_hyperplanes) + 1))
