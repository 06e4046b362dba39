"""Polygons to draw, for regions that are already known exactly. No count rests on these floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from softdeep.figures.plots.section import floats
from softdeep.files import Array
from softdeep.regions import Box, Region, RegionCount
from softdeep.regions.arrays import to_integers

Corner = tuple[float, float]
UNIT_SQUARE = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]

# As a share of the picture, which no printer resolves.
_OVERLAP = 1e-9


@dataclass(frozen=True)
class Tiles:
    """Each region's corners, counter-clockwise, and a planar graph that joins all neighbours."""

    polygons: list[Array]
    pairs: list[tuple[int, int]]

    @classmethod
    def of(cls, count: RegionCount | None, found: Sequence[Region], box: Box) -> "Tiles":
        """Return the tiles of `found`, which are the regions of a `count` on `box`, or a guess."""
        if count is None:
            shapes, pairs = _cut_shapes(found, box)
            return cls(placed(shapes, box), pairs)
        return cls.quickly(found, box) or cls.exactly(count)

    @classmethod
    def exactly(cls, count: RegionCount) -> "Tiles":
        """Round the exact cells, which takes about twenty times as long."""
        return cls([floats(cell.vertices) for cell in count.cells], list(count.adjacency().edges))

    @classmethod
    def quickly(cls, found: Sequence[Region], box: Box) -> "Tiles | None":
        """Cut each polygon by the neighbours that Qhull proposes, or return None if it missed one.

        Every cut is a true one, so each polygon contains its region. They overlap, and their areas
        add up to more than the box, exactly when a cut is missing. That cannot vouch for the
        ends of a sliver, which has no area to speak of.
        """
        shapes, pairs = _cut_shapes(found, box)
        if not all(shapes):
            return None
        areas = list(map(polygon_area, shapes))
        if abs(sum(areas) - 1) > _OVERLAP or any(map(_is_sliver, shapes, areas)):
            return None
        return cls(placed(shapes, box), pairs)


def _cut_shapes(
    found: Sequence[Region], box: Box
) -> tuple[list[list[Corner]], list[tuple[int, int]]]:
    """Return the polygons with the box as the unit square, and the pairs that cut each other."""
    low = np.array(box.low, dtype=object)
    size = np.array(box.high, dtype=object) - low
    pieces = to_integers(np.array([(*r.slope, r.intercept) for r in found], dtype=object))[0]
    to_unit_square = np.array([[size[0], 0, low[0]], [0, size[1], low[1]], [0, 0, 1]], object)
    pieces = pieces @ to_integers(to_unit_square)[0]
    pairs, rows = _likely_neighbours(pieces), pieces.tolist()
    shapes = [UNIT_SQUARE] * len(rows)
    for i, j in pairs:
        cut = [theirs - own for own, theirs in zip(rows[i], rows[j], strict=True)]
        largest = max(map(abs, cut))
        a, b, c = (entry / largest for entry in cut)
        shapes[i], shapes[j] = clipped(shapes[i], a, b, c), clipped(shapes[j], -a, -b, -c)
    return shapes, pairs


def placed(shapes: list[list[Corner]], box: Box) -> list[Array]:
    """Return corners in the unit square as corners in `box`."""
    origin, extent = floats(box.low), floats(np.array(box.high, dtype=object) - box.low)
    return [origin + extent * np.reshape(shape, (-1, 2)) for shape in shapes]


def _likely_neighbours(pieces: Array) -> list[tuple[int, int]]:
    """Return the edges of the pieces' convex hull, among which are the pairs of neighbours."""
    if len(pieces) < 5:
        return list(combinations(range(len(pieces)), 2))
    from scipy.spatial import ConvexHull

    spread = pieces - pieces[0]
    points = floats(spread / np.maximum(abs(spread).max(axis=0), 1))
    # Joggling lets Qhull take points in one plane, as parallel boundaries give.
    triangles = np.sort(ConvexHull(points, qhull_options="QJ Pp").simplices).tolist()
    return sorted({pair for a, b, c in triangles for pair in ((a, b), (a, c), (b, c))})


def clipped(corners: list[Corner], a: float, b: float, c: float) -> list[Corner]:
    """Return the part of a convex polygon where a x + b y + c ≥ 0."""
    heights = [a * x + b * y + c for x, y in corners]
    if min(heights, default=0) >= 0:
        return corners
    kept = []
    for k, (x, y) in enumerate(corners):
        before, here = heights[k - 1], heights[k]
        if before < 0 < here or here < 0 < before:
            share, (x0, y0) = before / (before - here), corners[k - 1]
            kept.append((x0 + share * (x - x0), y0 + share * (y - y0)))
        if here >= 0:
            kept.append((x, y))
    return kept


def _is_sliver(corners: list[Corner], area: float) -> bool:
    """Return whether a polygon is as thin as a line, or may be one that rounding cut to a point."""
    return area <= _OVERLAP and area <= _OVERLAP * max(np.ptp(corners, axis=0).max(), 1e-6)


def polygon_area(corners: list[Corner]) -> float:
    return (
        sum(corners[k - 1][0] * y - corners[k - 1][1] * x for k, (x, y) in enumerate(corners)) / 2
    )
