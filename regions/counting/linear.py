"""Exact linear algebra on matrices of Python ints."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mat

from softdeep.regions.arrays import Array, to_flint

_PRIME = (1 << 61) - 1


def pivot_columns(matrix: Array) -> Array:
    """Return a largest set of linearly independent columns."""
    exact = to_flint(matrix)
    # Columns that are independent modulo a prime are independent, so full rank needs no more.
    reduced: Any
    reduced, rank = nmod_mat(exact, _PRIME).rref()
    if rank < min(matrix.shape):
        reduced, _, rank = exact.rref()
    columns: list[int] = []
    for column in range(matrix.shape[1]):
        if len(columns) < rank and reduced[len(columns), column]:
            columns.append(column)
    return np.array(columns, dtype=np.intp)


def solve(matrix: Array, target: Array) -> list[Fraction]:
    """Return the x with ``matrix @ x == target``, for a regular square matrix."""
    return [
        Fraction(int(x.p), int(x.q))
        for x in to_flint(matrix).solve(to_flint(target[:, None])).entries()
    ]


def kernel_vector(rows: list[list[int]]) -> list[int]:
    """Return a non-zero y with Σ y_i rows[i] = 0, for rows that are dependent in just one way."""
    basis, _ = fmpz_mat(rows).transpose().nullspace()
    return [int(basis[i, 0]) for i in range(len(rows))]
