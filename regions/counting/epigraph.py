"""The points on or above the best of some pieces, as a cone whose extreme rays are kept exactly.

A ray (x, w, t) stands for the vertex x / w at height t / w or, if w = 0, for an unbounded edge.
Adding a piece is one step of the double description method. A ray that lies on the new piece is
treated as just above it. So every ray has exactly d + 1 constraints and as many neighbours, and a
degenerate vertex is several rays that share one Corner.
"""

import math
from collections.abc import Iterator
from operator import mul

import numpy as np

from softdeep.regions.counting.linear import pivot_columns, primitive, solve
from softdeep.regions.counting.problem import Problem

Row = tuple[int, ...]


class Corner:
    """A ray in lowest terms. What is known of the true envelope there is noted in `status`."""

    __slots__ = ("point", "status")

    def __init__(self, point: Row) -> None:
        self.point, self.status = point, 0


class Ray:
    """A corner on the sorted constraints `tight`; neighbour i is on all of them but the i-th.

    A ray that has been cut off has no neighbours.
    """

    __slots__ = ("corner", "neighbours", "tight")

    def __init__(self, corner: Corner, tight: Row, neighbours: list["Ray"]) -> None:
        self.corner, self.tight, self.neighbours = corner, tight, neighbours


class Epigraph:
    """Constraints r·(x, w, t) ≥ 0 in `rows`, of which those with a t are pieces."""

    def __init__(self, problem: Problem, pieces: list[Row]) -> None:
        """Begin with the domain, and with pieces whose slopes leave no direction without a bend."""
        d = problem.dimension
        rows = [(*[0] * d, 1, 0), *((*wall, 0) for wall in problem.walls.tolist())]
        rows += map(constraint, pieces)
        basis = pivot_columns(np.array(rows, object).T).tolist()
        self.rows = [rows[i] for i in basis]
        inverse, _ = solve(np.array(self.rows, object), np.eye(d + 2, dtype=object))
        self._corners: dict[Row, Corner] = {}
        self._start = [
            Ray(self._corner(tuple(primitive(column))), (*range(i), *range(i + 1, d + 2)), [])
            for i, column in enumerate(inverse.T.tolist())
        ]
        for ray in self._start:
            ray.neighbours = [self._start[i] for i in ray.tight]
        self.n_rays = d + 2
        for row in (row for i, row in enumerate(rows) if i not in basis):
            if below := [ray for ray in self.rays() if value(row, ray) < 0]:
                self.cut(row, below[0])

    def _corner(self, point: Row) -> Corner:
        if (corner := self._corners.get(point)) is None:
            corner = self._corners[point] = Corner(point)
        return corner

    def rays(self) -> list[Ray]:
        """Return every ray."""
        found, seen = self._start[:1], set(self._start[:1])
        for ray in found:
            for neighbour in ray.neighbours:
                if neighbour not in seen:
                    seen.add(neighbour)
                    found.append(neighbour)
        return found

    def cut(self, row: Row, first: Ray) -> list[Ray]:
        """Add a constraint that the ray `first` breaks, and return the new rays."""
        number, values = (len(self.rows),), {first.corner: value(row, first)}
        self.rows.append(row)
        gone, new, unmatched = [(first, first.neighbours)], [], dict[Row, tuple[Ray, int]]()
        first.neighbours = []
        for old, neighbours in gone:
            below, point = values[old.corner], old.corner.point
            self._corners.pop(point, None)
            for i, other in enumerate(neighbours):
                if not other.neighbours:
                    continue
                corner = other.corner
                if (above := values.get(corner)) is None:
                    above = values[corner] = sum(map(mul, row, corner.point))
                if above < 0:
                    gone.append((other, other.neighbours))
                    other.neighbours = []
                    continue
                if above:
                    mixed = [
                        above * a - below * b for a, b in zip(point, corner.point, strict=True)
                    ]
                    divisor = math.gcd(*mixed)
                    corner = self._corner(tuple([entry // divisor for entry in mixed]))
                edge = old.tight[:i] + old.tight[i + 1 :]
                ray = Ray(corner, edge + number, [other] * len(neighbours))
                other.neighbours[other.neighbours.index(old)] = ray
                new.append(ray)
                for j in range(len(edge)):
                    if (match := unmatched.pop(key := edge[:j] + edge[j + 1 :], None)) is None:
                        unmatched[key] = ray, j
                    else:
                        ray.neighbours[j], match[0].neighbours[match[1]] = match[0], ray
        self._start, self.n_rays = new, self.n_rays + len(new) - len(gone)
        return new

    def facets(self) -> Iterator[tuple[int, set[Corner], set[int]]]:
        """Yield each piece that is alone best somewhere, its corners, and the rows beside it.

        A piece that only touches the envelope has all its corners on some other constraint.
        """
        through: dict[Corner, set[int]] = {}
        for ray in self.rays():
            through.setdefault(ray.corner, set()).update(ray.tight)
        corners: dict[int, set[Corner]] = {}
        for corner, rows in through.items():
            for number in rows:
                corners.setdefault(number, set()).add(corner)
        for number, own in corners.items():
            rows_there = [through[corner] for corner in own]
            if self.rows[number][-1] and len(set.intersection(*rows_there)) == 1:
                yield number, own, set.union(*rows_there) - {number}


def constraint(piece: Row) -> Row:
    """Return the row which says that t is at least a piece (slope, intercept)."""
    return (*[-entry for entry in piece], 1)


def value(row: Row, ray: Ray) -> int:
    """Return a constraint at a ray."""
    total: int = sum(map(mul, row, ray.corner.point))
    return total
