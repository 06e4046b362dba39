"""Exact linear algebra on matrices of Python ints.

What is not zero modulo a prime is not zero. So independence and connection are often settled
there at once, and only their absence needs integers.
"""

from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mat

from softdeep.regions.arrays import Array, to_flint
from softdeep.regions.machines.graph import components

_PRIME = (1 << 61) - 1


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
