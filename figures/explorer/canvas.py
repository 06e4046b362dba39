"""One Bokeh picture, with the count above it."""

import textwrap
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import panel as pn
from bokeh.events import RangesUpdate
from bokeh.models import (
    ColorBar,
    ColumnDataSource,
    CustomJS,
    HoverTool,
    Label,
    LinearColorMapper,
    Node,
    Range1d,
)
from bokeh.plotting import figure
from matplotlib.colors import to_hex
from scipy import ndimage

from softdeep.figures.explorer.shapes import Counted, Outline, Shading
from softdeep.figures.explorer.widgets import text_pane
from softdeep.figures.plots.envelope import height_range
from softdeep.figures.style import BLUE, COLOUR_MAP, GREY, INK, SKY, VERMILION
from softdeep.regions.display import KIND_NAMES, count_phrase, count_text, domain_text
from softdeep.regions.extremes.printed import printed_bound

_SMOOTHED_PIXELS = 160
_COLUMNS = {
    "cells": ("xs", "ys", "x0", "x1", "tint", "veil", "state", "piece"),
    "lines": ("x0", "y0", "x1", "y1"),
    "envelope": ("x", "y"),
    "box": ("x", "y"),
    "points": ("x", "y"),
    "marks": ("x", "y", "name"),
}
_TOOLTIP = """<div style="max-width: 300px; overflow-wrap: anywhere; font-size: 13px">
<b>hidden state</b> @state<br><b>F̂</b> @piece</div>"""


class Canvas:
    """Shows one kind's results. `ranges` are shared, so that pictures pan and zoom together."""

    def __init__(
        self, ranges: list[Range1d], on_zoom: Callable[[RangesUpdate], None], *, narrow: bool
    ) -> None:
        self._flat, self._narrow = len(ranges) == 1, narrow
        self.sources = {
            name: ColumnDataSource(_empty(name), name=name, syncable=False) for name in _COLUMNS
        }
        self.shading = ColumnDataSource(self._no_shading(), name="shading", syncable=False)
        # Bokeh would go on painting the hovered region by its old number, and fail if that is gone.
        self.sources["cells"].js_on_change("data", CustomJS(code="cb_obj.inspected.clear()"))
        self._notes = {"regions": "", "F": ""}
        self._is_outlined = False
        self._heights: tuple[float, ...] = ()
        self.plot = figure(
            x_range=ranges[0],
            y_range=Range1d() if self._flat else ranges[1],
            tools="xpan,xwheel_zoom" if self._flat else "pan,box_zoom,wheel_zoom",
            active_scroll="xwheel_zoom" if self._flat else "wheel_zoom",
            toolbar_location=None if narrow else "right",
            sizing_mode="stretch_both",
            min_border_left=48,
            min_border_right=12,
            background_fill_color="white" if self._flat else "#e9edf1",
        )
        self.plot.toolbar.logo, self.plot.grid.visible = None, False
        self.plot.xaxis.ticker.desired_num_ticks = 3 if narrow else 6
        self.plot.on_event(RangesUpdate, on_zoom)
        self._cells = self._add_curves() if self._flat else self._add_map()
        self.plot.add_tools(
            HoverTool(
                renderers=[self._cells],
                tooltips=_TOOLTIP,
                point_policy="follow_mouse",
                visible=False,
            )
        )
        self._add_points()
        # Where there is nothing to draw, the reason stands in the picture's place.
        self.excuse = Label(
            text="Working…",
            x=Node.frame.left,
            y=Node.frame.top,
            x_offset=16,
            y_offset=-16,
            text_baseline="top",
            text_font_size="13px",
            text_line_height=1.3,
        )
        self.plot.add_layout(self.excuse)
        self.headline = text_pane("headline", min_height=100 if narrow else 50)
        self.headline.css_classes = ["headline", *["narrow"] * narrow]
        self.footnote = text_pane("footnote", min_height=36 if narrow else 18)
        picture = pn.pane.Bokeh(self.plot, sizing_mode="stretch_both", margin=0)
        self.layout = pn.Column(self.headline, picture, self.footnote, sizing_mode="stretch_both")
        self.layout.max_height = 560 if narrow else None

    def _add_map(self) -> Any:
        plot, sources = self.plot, self.sources
        self._colours = LinearColorMapper([to_hex(COLOUR_MAP(i)) for i in range(COLOUR_MAP.N)])
        plot.image("values", "x", "y", "dw", "dh", source=self.shading, color_mapper=self._colours)
        self._bar = ColorBar(color_mapper=self._colours, title="F", padding=4, visible=False)
        self._bar.update(**{"height" if self._narrow else "width": 12})
        plot.add_layout(self._bar, "below" if self._narrow else "right")
        plot.segment(source=sources["lines"], color=INK, line_width=0.4, line_alpha=0.7)
        cells = plot.patches(
            source=sources["cells"],
            fill_color="white",
            fill_alpha="veil",
            line_color=INK,
            line_width=0.8,
            hover_fill_color=VERMILION,
            hover_fill_alpha=0.55,
        )
        plot.line(source=sources["box"], color=INK, line_dash="dashed", line_width=2)
        return cells

    def _add_curves(self) -> Any:
        plot, sources = self.plot, self.sources
        cells = plot.vstrip(
            source=sources["cells"],
            fill_color=SKY,
            fill_alpha="tint",
            line_color=None,
            hover_fill_color=VERMILION,
            hover_fill_alpha=0.25,
        )
        plot.segment(source=sources["lines"], color=GREY, legend_label="E(v, h)")
        plot.line(source=sources["envelope"], color=INK, line_width=2.5, legend_label="F̂")
        plot.line(
            source=self.shading, color=BLUE, line_width=2, line_dash="dashed", legend_label="F"
        )
        plot.vstrip(source=sources["cells"], fill_color="white", fill_alpha="veil", line_color=None)
        plot.legend.update(
            orientation="horizontal", border_line_color=None, padding=0, margin=2, spacing=16
        )
        plot.add_layout(plot.legend[0], "below")
        plot.yaxis.axis_label = "energy"
        return cells

    def _add_points(self) -> None:
        plot, marks = self.plot, self.sources["marks"]
        plot.scatter(
            source=self.sources["points"],
            size=6,
            color=VERMILION,
            line_color="white",
            line_width=0.5,
        )
        plot.scatter(source=marks, size=10, fill_color="white", line_color=INK, line_width=1.5)
        backing = {"background_fill_color": "white", "background_fill_alpha": 0.85, "padding": 2}
        plot.text(
            text="name", source=marks, x_offset=8, y_offset=-6, text_font_size="14px", **backing
        )

    def show(self, result: Counted | Outline | Shading | None) -> None:
        """Put a result on the page, or with None take the picture away."""
        if isinstance(result, Counted):
            self.headline.value = headline(result)
            return
        if isinstance(result, Shading):
            self._shade(result)
        else:
            self._outline(result)
        notes = list(filter(None, self._notes.values()))
        is_shaded = bool(len(self.shading.data["x"]))
        is_blank = not (is_shaded or self._is_outlined)
        self.footnote.value = "" if is_blank else escape(" · ".join(notes))
        lines = [textwrap.fill(note, 28 if self._narrow else 80) for note in notes]
        self.excuse.text = "\n".join(lines) if is_blank else ""
        if not self._flat:
            self._bar.visible = is_shaded

    def _outline(self, outline: Outline | None) -> None:
        for name, source in self.sources.items():
            if outline and name in outline.layers:
                source.data = outline.layers[name]
            elif any(map(len, source.data.values())):
                source.data = _empty(name)
        self._is_outlined = outline is not None and bool({"cells", "lines"} & outline.layers.keys())
        self._notes["regions"] = outline.note if outline else "There is no picture."
        if outline is None or not outline.keeps_shading:
            self.shading.data, self._notes["F"] = self._no_shading(), ""
        if outline is None:
            return
        for axis, name in zip(self.plot.axis, outline.axis_names, strict=False):
            axis.axis_label = name
        if not self._flat:
            self._cells.glyph.line_width = (
                0.8 if len(self.sources["cells"].data["veil"]) < 300 else 0.35
            )
        envelope = outline.envelope
        self._heights = () if envelope is None else (envelope[:, 1].min(), envelope[:, 1].max())
        if self._flat and outline.keeps_shading and len(self.shading.data["y"]):
            # The next F will set the height; fitting twice would make the axis jump.
            self._fit_height(self.shading.data["y"].min())
        else:
            self._fit_height()

    def _shade(self, shading: Shading) -> None:
        values, (across, *up) = shading.values, shading.window.limits
        self._notes["F"] = shading.note
        if values is None:
            self.shading.data = self._no_shading()
        elif self._flat:
            self.shading.data = {"x": shading.window.spaced(len(values)), "y": values}
            self._fit_height(values.min(), values.max())
        else:
            low, high = values.min(), values.max()
            factor = _SMOOTHED_PIXELS / len(values)
            smooth = ndimage.zoom(values, factor, order=1, mode="nearest", grid_mode=True)
            place = {"x": across[0], "y": up[0][0], "dw": np.ptp(across), "dh": np.ptp(up[0])}
            self.shading.data = {name: [x] for name, x in (place | {"values": smooth}).items()}
            self._colours.update(low=low, high=high if high > low else low + max(1, abs(low)))
            self._bar.title = "F̂ − F" if shading.gap else "F"

    def _fit_height(self, *more: float) -> None:
        if self._flat and (heights := (*self._heights, *more)):
            start, end = height_range(min(heights), max(heights), headroom=0.25)
            self.plot.y_range.update(start=start, end=end)

    def _no_shading(self) -> dict[str, list[float]]:
        return {name: [] for name in ("x", "y", "dw", "dh", "values")}


def _empty(name: str) -> dict[str, list[float]]:
    return {column: [] for column in _COLUMNS[name]}


def headline(counted: Counted) -> str:
    """Return the count, how sure it is, and the bounds for the architecture, as HTML."""
    count, bound, name = counted.count, counted.bound, KIND_NAMES[counted.kind]
    if count is None or bound is None:
        return f"<b>{name}: not counted</b> {escape(counted.note)}"
    sure = "exact" if count.exact else "proven bounds" + ", still counting" * counted.pending
    if count.weak not in (None, count.lower):
        sure += f"; {count_text(count.weak or 0)} if ties count"
    sure += "; limited by the sample" * count.sample_limited
    printed = printed_bound(counted.kind, counted.layers)
    bounds = f"At most {count_text(printed)} ({printed.source})"
    if bound < printed:
        bounds += f", and in fact {count_text(bound)} ({bound.source})"
    reached = " Reached." * (count.exact and count.lower == bound)
    rest = f"{domain_text(count.domain)} ({sure})"
    details = f"{bounds}.{reached} {counted.note}".strip()
    return f"<b>{name}: {escape(count_phrase(count))}</b> {escape(rest)}<br>{escape(details)}"
