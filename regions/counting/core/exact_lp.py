"""Strict linear inequalities decided in Python ints: the fallback when floats cannot decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from softdeep.regions.counting.core.problem import primitive

_FREE, _CAP = -2, -1
# After so many pivots Bland's rule takes over, which cannot cycle.
_GREEDY_PIVOTS = 50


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

    This is the dual simplex of `kernels/simplex.py` with fraction-free pivots: the inverse of the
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
