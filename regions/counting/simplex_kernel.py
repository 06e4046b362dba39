"""A small dual simplex in floats, and rigorous proofs from its basis that a program is infeasible.

To find a point with a·x + c > 0 for every row (a, c), it maximises t subject to
(a·x + c) / |a| ≥ t and t ≤ cap. The point x is not confined to any box. Constants may change and
rows may be added between calls without spoiling the basis, which makes warm starts free.

The simplex only proposes. A proof is Farkas's: multipliers y ≥ 0, not all zero, with Σ y a = 0
exactly and Σ y c ≤ 0. Each row stands for a row of integers. An entry below 2^53 is exact, and any
other has a relative error of at most ROW_ERROR; a constant may also be too large, which only
weakens a proof. The thresholds here choose what to try, and cannot make a false proof pass.
"""

from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting.pieces import UNDERFLOW
from softdeep.regions.jit import helper

INSIDE, EMPTY, STUCK = 0, 1, 2
# Besides rows, a basis may hold the cap, and placeholders x_j = 0 that leave at the first chance.
FREE, CAP = -1, -2
EPS = float(np.finfo(np.float64).eps)
# A number that is put together from limbs is rounded at most three times to any effect.
ROW_ERROR = 16 * EPS


class Program(NamedTuple):
    """Rows (a, c), the reciprocal of each |a|, a label for each, and room to work.

    Unless they are `whole`, the rows are integers times a power of 2, and count as rounded.
    """

    rows: Array
    scales: Array
    labels: Array
    point: Array
    rates: Array
    support: Array
    columns: Array
    cap: float
    whole: bool


def new_program(walls: Array, capacity: int, cap: float, *, whole: bool = True) -> Program:
    """Return a program that begins with the rows `walls`, and has room for `capacity` more."""
    n_rows, size = len(walls) + capacity, walls.shape[1]
    rows, scales = np.zeros((n_rows, size)), np.zeros(n_rows)
    rows[: len(walls)] = walls
    scales[: len(walls)] = 1 / np.hypot.reduce(abs(walls[:, :-1]), axis=1, initial=0)
    indices = np.zeros(size, np.int64), np.zeros(size, np.int64)
    work = np.zeros(size), np.zeros(size)
    return Program(rows, scales, np.arange(n_rows), *work, *indices, cap, whole)


def new_bases(count: int, size: int) -> tuple[Array, Array]:
    """Return room for `count` bases in `size` variables.

    ``edges[r]`` is the column of the basis's inverse that belongs to row ``basis[r]``, and
    ``edges[size, 0]`` is the basis's determinant, up to sign.
    """
    return np.zeros((count, size + 1, size)), np.zeros((count, size), np.int64)


@helper
def cold_start(edges: Array, basis: Array) -> None:
    d = len(basis) - 1
    for r in range(d + 1):
        for j in range(d + 1):
            edges[r, j] = r == j
        basis[r] = FREE
    basis[d] = CAP
    edges[d, d] = -1.0
    edges[d + 1, 0] = 1.0


@helper
def solve(lp: Program, n_rows: int, edges: Array, basis: Array, share: float) -> int:
    """Pivot until every row clears `share` of the best possible depth, or none is possible.

    On INSIDE, ``lp.point`` holds the point and then its depth.
    """
    d = len(basis) - 1
    rows, point = lp.rows, lp.point
    for _ in range(20 * (d + 2)):
        for j in range(d + 1):
            point[j] = 0.0
        size = 0.0
        for r in range(d + 1):
            row = basis[r]
            if row != FREE:
                constant = lp.cap if row == CAP else rows[row, d] * lp.scales[row]
                size += abs(constant * edges[r, d])
                for j in range(d + 1):
                    point[j] -= constant * edges[r, j]
        if not point[d] > 1e-13 * size:
            return EMPTY
        worst, depth = -1, point[d]
        for row in range(n_rows):
            slack = rows[row, d]
            for j in range(d):
                slack += rows[row, j] * point[j]
            slack *= lp.scales[row]
            if slack < depth:
                worst, depth = row, slack
        if depth > share * point[d]:
            point[d] = depth
            return INSIDE
        if worst < 0 or not _pivot(lp, worst, edges, basis):
            break
    return STUCK


@helper
def _pivot(lp: Program, entering: int, edges: Array, basis: Array) -> bool:
    d = len(basis) - 1
    leaving, least = -1, np.inf
    for r in range(d + 1):
        if basis[r] == entering:
            return False
        rate = 0.0
        for j in range(d):
            rate += lp.rows[entering, j] * edges[r, j]
        rate = rate * lp.scales[entering] - edges[r, d]
        lp.rates[r] = rate
        if basis[r] == FREE and abs(rate) > 1e-11:
            ratio = -abs(rate)
        elif basis[r] != FREE and rate > 1e-11:
            # The small constant breaks ties in favour of a large pivot.
            ratio = (max(-edges[r, d], 0.0) + 1e-14) / rate
        else:
            continue
        if ratio < least:
            leaving, least = r, ratio
    if leaving < 0:
        return False
    edges[d + 1, 0] *= lp.rates[leaving]
    factor = 1.0 / lp.rates[leaving]
    for j in range(d + 1):
        edges[leaving, j] *= factor
    for r in range(d + 1):
        if r != leaving:
            rate = lp.rates[r]
            for j in range(d + 1):
                edges[r, j] -= rate * edges[leaving, j]
    basis[leaving] = entering
    return True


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
    return k if lp.whole and _by_integers(lp, edges, basis, k) else 0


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
        total += UNDERFLOW * (lp.rows[basis[r], d] != 0)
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
