"""Labels that find their own place when they are drawn, as only then are their sizes known."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.text import Text

from softdeep.files import Array

# Shares of the way along a link, the middle first.
_STOPS = np.array(sorted(np.linspace(0.1, 0.9, 41), key=lambda t: round(abs(t - 0.5), 6)))
_PASSES = 3


class RegionLabel(Text):
    """Text at the centre of a convex polygon, which shows only where it fits inside."""

    def __init__(self, corners: Array, text: str, **style: Any) -> None:
        x, y = _centroid(corners)
        super().__init__(x, y, text, ha="center", va="center")
        self.set(**style)
        self._corners = corners
        self.set_in_layout(False)

    def fits(self, renderer: RendererBase | None = None) -> bool:
        """Return whether the text lies inside its polygon at the present size and zoom."""
        corners = self.get_transform().transform(self._corners)
        sides = np.roll(corners, -1, axis=0) - corners
        sides *= (np.hypot(*sides.T) > 1e-3)[:, None]
        extent = self.get_window_extent(renderer)
        offsets = extent.padded(0.1 * extent.height).corners()[:, None] - corners
        turns = sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]
        return bool(sides.any() and ((turns >= 0).all() or (turns <= 0).all()))

    def draw(self, renderer: RendererBase) -> None:
        if self.fits(renderer) and not self._covers_a_point(renderer):
            super().draw(renderer)

    def _covers_a_point(self, renderer: RendererBase) -> bool:
        extent = self.get_window_extent(renderer).padded(3 * _point(renderer))
        return any(
            extent.count_contains(self.get_transform().transform(points.get_offsets()))
            for points in (self.axes.collections if self.axes else ())
            if isinstance(points, PathCollection)
        )


def _point(renderer: RendererBase) -> float:
    return float(np.asarray(renderer.points_to_pixels(1.0)))


def _centroid(corners: Array) -> Array:
    here = corners - corners[0]
    there = np.roll(here, -1, axis=0)
    areas = here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0]
    return np.asarray(corners[0] + areas @ (here + there) / (3 * areas.sum() or 1))


def along(curve: Array, t: Array) -> Array:
    """Return points of a quadratic Bézier curve."""
    return np.asarray(np.column_stack([(1 - t) ** 2, 2 * t * (1 - t), t**2]) @ curve)


class LinkLabels(Artist):
    """Slides each label along its link to where it is clear of other links, units and labels."""

    zorder = 0

    def __init__(self, curves: list[Array], texts: list[Text], units: Array, radius: float) -> None:
        super().__init__()
        self._curves, self._texts, self._units, self._radius = curves, texts, units, radius
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        to_screen, point = self.get_transform().transform, _point(renderer)
        traces = [to_screen(along(curve, np.linspace(0, 1, 200))) for curve in self._curves]
        spots = [to_screen(along(curve, _STOPS)) for curve in self._curves]
        sizes = np.array([text.get_window_extent(renderer).size for text in self._texts])
        halves = list(sizes / 2 + 1.5 * point)
        units, fixed = to_screen(self._units), []
        for i, (spot, half) in enumerate(zip(spots, halves, strict=True)):
            others = np.concatenate([units, *traces[:i], *traces[i + 1 :]])
            from_units = _room(spot, units, half + self._radius * point)
            # Covering a unit or a label hides it, which is worse than touching a link.
            fixed.append(_crowding(_room(spot, others, half)) + 10 * _crowding(from_units))
        chosen = [int(cost.argmin()) for cost in fixed]
        for i in list(range(len(spots))) * _PASSES:
            cost = fixed[i] + sum(
                10 * _crowding(_room(spots[i], spots[j][None, k], halves[i] + halves[j]))
                for j, k in enumerate(chosen)
                if j != i
            )
            chosen[i] = int(cost.argmin())
        for text, curve, k in zip(self._texts, self._curves, chosen, strict=True):
            text.set_position(tuple(along(curve, _STOPS)[k]))


def _room(spots: Array, obstacles: Array, half: Array) -> Array:
    """Return the gap from a box around each spot to the nearest obstacle, in box heights."""
    return np.asarray((abs(spots[:, None] - obstacles) - half).max(axis=2).min(axis=1) / half[1])


def _crowding(room: Array) -> Array:
    return np.asarray((room < 0) + np.maximum(0.5 - room, 0) / 20)
