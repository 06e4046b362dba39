"""A small dual simplex in floats. It only proposes: `farkas.py` and the callers decide.

To find a point with a·x + c > 0 for every row (a, c), it maximises t subject to
(a·x + c) / |a| ≥ t and t ≤ cap. The point x is not confined to any box. Constants may change and
rows may be added between calls without spoiling the basis, which makes warm starts free.
"""

from typing import NamedTuple

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.kernels.jit import helper

INSIDE, EMPTY, STUCK = 0, 1, 2
# Besides rows, a basis may hold the cap, and placeholders x_j = 0 that leave at the first chance.
FREE, CAP = -1, -2


class Program(NamedTuple):
    """Rows (a, c), the reciprocal of each |a|, a label for each, and room to work."""

    rows: Array
    scales: Array
    labels: Array
    point: Array
    rates: Array
    support: Array
    columns: Array
    cap: float


def new_program(walls: Array, capacity: int, cap: float) -> Program:
    """Return a program that begins with the rows `walls`, and has room for `capacity` more."""
    n_rows, size = len(walls) + capacity, walls.shape[1]
    rows, scales = np.zeros((n_rows, size)), np.zeros(n_rows)
    rows[: len(walls)] = walls
    scales[: len(walls)] = 1 / np.hypot.reduce(abs(walls[:, :-1]), axis=1, initial=0)
    indices = np.zeros(size, np.int64), np.zeros(size, np.int64)
    return Program(rows, scales, np.arange(n_rows), np.zeros(size), np.zeros(size), *indices, cap)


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
