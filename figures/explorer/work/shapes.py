"""The results that the page shows, laid out as the columns that Bokeh draws."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from softdeep.figures.plots.window import Contents, Window, marked_points
from softdeep.files import Array
from softdeep.regions import Points, RegionCount, UpperBound
from softdeep.regions.counting import Domain
from softdeep.regions.display import piece_text, state_text

Columns = dict[str, Any]

_SUBSCRIPTED = {"v_1": "v₁", "v_2": "v₂"}
_VEILED = 0.72


@dataclass(frozen=True)
class Counted:
    """A count or its bounds; `pending` while more work may settle it."""

    kind: str
    layers: tuple[int, ...]
    count: RegionCount | None
    bound: UpperBound | None
    pending: bool
    note: str = ""


@dataclass(frozen=True)
class Blank:
    """No picture at all, and why."""

    note: str


@dataclass(frozen=True)
class Shading:
    """F on a grid or along a line, or the reason why there is none."""

    window: Window
    values: Array | None
    gap: bool
    note: str = ""


@dataclass(frozen=True)
class Outline:
    """The regions in view and the points over them.

    Attributes
    ----------
    layers
        Columns for each of the canvas's sources that is not to be empty.
    envelope
        The corners of F̂, in one dimension.
    keeps_shading
        Whether the F that is on the page may stay, as it is right or about to be replaced.
    """

    window: Window
    layers: dict[str, Columns] = field(default_factory=dict)
    envelope: Array | None = None
    note: str = ""
    pending: bool = False
    keeps_shading: bool = False

    @classmethod
    def of(cls, window: Window, domain: Domain, points: Array | None, is_slice: bool) -> "Outline":
        """Return an outline that has only the domain's marks and the data."""
        layers = {}
        marks = (
            None
            if isinstance(domain, Points) and not is_slice
            else marked_points(window.section, domain)
        )
        if marks is not None:
            names = list("pqr"[: len(marks)]) if is_slice else [""] * len(marks)
            layers["marks"] = _places(marks) | {"name": names}
        if points is not None:
            layers["points"] = _places(points)
        if domain == "box" and not is_slice and window.section.dimension == 2:
            layers["box"] = {"x": [0, 1, 1, 0, 0], "y": [0, 0, 1, 1, 0]}
        elif domain == "box" and not is_slice:
            layers["marks"] = _places(np.array([[0.0], [1.0]])) | {"name": ["0", "1"]}
        return cls(window, layers)

    @property
    def axis_names(self) -> list[str]:
        """The coordinates' names as plain text."""
        return [_SUBSCRIPTED.get(name, name) for name in self.window.section.axis_names]

    def with_boundaries(self, segments: Array) -> "Outline":
        """Add an RBM's boundaries, in place of its regions."""
        note = "Too many regions in view to list, so only their boundaries; zoom in to hover."
        return replace(self, layers=self.layers | {"lines": _segments(segments)}, note=note)

    def with_contents(
        self, contents: Contents, highlighted: RegionCount | None, note: str = ""
    ) -> "Outline":
        """Add the regions; those that `highlighted` does not count are veiled."""
        section, found, names = self.window.section, contents.regions, self.axis_names
        counted = contents.counted(highlighted) if highlighted else [True] * len(found)
        pieces = [piece_text(r.slope, r.intercept + section.offset, names) for r in found]
        cells: Columns = {
            "state": [state_text(r.state, section.machine.layers) or "none" for r in found],
            "piece": [text if text[0] == "≈" else f"= {text}" for text in pieces],
            "veil": np.where(counted, 0, _VEILED),
        }
        note = note or f"{len(found):,} in view"
        note += "" if all(counted) else "; veiled ones do not count"
        if "points" in self.layers and section.frame is not None:
            note += "; the data are projected onto the slice"
        if section.dimension == 2:
            xs, ys = zip(*(corners.T.tolist() for corners in contents.tiles.polygons), strict=True)
            layers = self.layers | {"cells": cells | {"xs": list(xs), "ys": list(ys)}}
            return replace(self, layers=layers, note=note)
        x, y = np.ascontiguousarray(contents.envelope.T)
        layers = {name: own | {"y": np.interp(own["x"], x, y)} for name, own in self.layers.items()}
        layers["cells"] = cells | {"x0": x[:-1], "x1": x[1:], "tint": np.arange(len(found)) % 2 / 5}
        layers |= {"envelope": {"x": x, "y": y}, "lines": _segments(contents.lines()[1][:300])}
        return replace(self, layers=layers, envelope=contents.envelope, note=note)


def _places(points: Array) -> Columns:
    y = points[:, 1] if points.shape[1] == 2 else np.full(len(points), np.nan)
    return {"x": points[:, 0].copy(), "y": y.copy()}


def _segments(segments: Array) -> Columns:
    ends = np.ascontiguousarray(segments.reshape(-1, 4).T)
    return dict(zip(("x0", "y0", "x1", "y1"), ends, strict=True))
