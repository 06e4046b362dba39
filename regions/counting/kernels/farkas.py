"""Rigorous proofs, from a float basis, that no x has a·x + c > 0 for every row.

The proof is always Farkas's: multipliers y ≥ 0, not all zero, with Σ y a = 0 exactly and
Σ y c ≤ 0. Each row stands for a row of integers. An entry below 2^53 is exact, and any other has a
relative error of at most ROW_ERROR; a constant may also be too large, which only weakens a proof.
The thresholds here choose what to try. None of them can make a false proof pass.
"""

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.kernels.jit import helper
from softdeep.regions.counting.kernels.simplex import Program

EPS = float(np.finfo(np.float64).eps)
# One rounding for each of up to 29 limbs.
ROW_ERROR = 16 * EPS


@helper
def prove_empty(lp: Program, edges: Array, basis: Array) -> int:
    """Return how many places of the basis, listed in ``lp.support``, prove it; 0 if none do."""
    d = len(basis) - 1
    k = 0
    for r in range(d + 1):
        if basis[r] >= 0 and -edges[r, d] > 1e-11:
            lp.support[k] = r
            k += 1
    n_columns = 0
    for j in range(d):
        for s in range(k):
            if lp.rows[basis[lp.support[s]], j] != 0:
                lp.columns[n_columns] = j
                n_columns += 1
                break
    lp.columns[n_columns] = d
    if k == n_columns + 1 and _by_enclosure(lp, edges, basis, k):
        return k
    return k if _by_integers(lp, edges, basis, k) else 0


@helper
def _by_enclosure(lp: Program, edges: Array, basis: Array, k: int) -> bool:
    """Enclose the true multipliers around the float ones, when they solve a square system.

    M has the rows (a/|a|, −1), so the multipliers are minus the last row of its inverse. With X
    the float inverse and ρ ≥ ‖I − XM‖∞ below 1/4, M is regular, and each column of its inverse is
    within 2ρ ‖that column of X‖∞ of X's.
    """
    d = len(basis) - 1
    gamma = ROW_ERROR + (k + 4) * EPS
    rho = 0.0
    for a in range(k):
        for b in range(k):
            lp.rates[b] = 0.0
        size, last = 0.0, 0.0
        for s in range(k):
            row, x = basis[lp.support[s]], edges[lp.support[s], lp.columns[a]]
            size += abs(x)
            last -= x
            x *= lp.scales[row]
            for b in range(k - 1):
                lp.rates[b] += x * lp.rows[row, lp.columns[b]]
        lp.rates[k - 1] = last
        lp.rates[a] -= 1.0
        # No entry of M exceeds 1, so this covers the rounding of a whole row of XM, and underflow.
        residual = gamma * k * (size + 1.0)
        for b in range(k):
            residual += abs(lp.rates[b])
        if not residual < 0.25:
            return False
        rho = max(rho, residual)
    total = 0.0
    for s in range(k):
        r = lp.support[s]
        largest = 0.0
        for a in range(k):
            largest = max(largest, abs(edges[r, lp.columns[a]]))
        y, error = -edges[r, d], 2.0 * rho * largest
        if not y > error:
            return False
        constant = lp.rows[basis[r], d] * lp.scales[basis[r]]
        total += y * constant + (error + gamma * y) * abs(constant)
    return total <= 0.0 and total > -np.inf


@helper
def _by_integers(lp: Program, edges: Array, basis: Array, k: int) -> bool:
    """Round the multipliers to integers, and check them exactly. This is the path for ties.

    By Cramer's rule, the determinant of the unscaled basis makes its multipliers integers.
    """
    d = len(basis) - 1
    determinant = abs(edges[d + 1, 0])
    for r in range(d + 1):
        if basis[r] >= 0:
            determinant /= lp.scales[basis[r]]
    weight = 0.0
    for s in range(k):
        r = lp.support[s]
        lp.rates[s] = np.rint(-edges[r, d] * lp.scales[basis[r]] * determinant)
        weight += lp.rates[s]
    if not 0.0 < weight < 2.0**52:
        return False
    for j in range(d + 1):
        total, size = 0.0, 0.0
        for s in range(k):
            term = lp.rates[s] * lp.rows[basis[lp.support[s]], j]
            total += term
            size += abs(term)
        exact = size < 2.0**52
        if j == d:
            return total + (0.0 if exact else (ROW_ERROR + (k + 2) * EPS) * size) <= 0.0
        if not (exact and total == 0.0):
            break
    return False


@helper
def write_support(lp: Program, basis: Array, k: int, out: Array) -> None:
    """Write the labels of the `k` rows of a proof to `out`, padded with −1."""
    for s in range(len(out)):
        out[s] = lp.labels[basis[lp.support[s]]] if s < k else -1
