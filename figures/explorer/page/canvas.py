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

from softdeep.figures.explorer.page.widgets import text_pane
from softdeep.figures.explorer.work.shapes import Blank, Columns, Counted, Outline, Shading
from softdeep.figures.plots.envelope import height_range
from softdeep.figures.style import BLUE, COLOUR_MAP, GREY, INK, SKY, VERMILION
from softdeep.regions.counting import count_phrase, domain_text
from softdeep.regions.display import KIND_NAMES, count_text
from softdeep.regions.extremes import printed_bound

_SMOOTHED_PIXELS = 160
_COLUMNS = {
    "cells": ("xs", "ys", "x0", "x1", "tint", "veil", "state", "piece"),
    "lines": ("x0", "y0", "x1", "y1"),
    "envelope": ("x", "y"),
    "box": ("x", "y"),
    "points": ("x", "y"),
    "marks": ("x", "y", "name"),
    "shading": ("x", "y", "dw", "dh", "values"),
}
_TOOLTIP = """<div style="max-width: 300px; overflow-wrap: anywhere; font-size: 13px">
<b>hidden state</b> @state<br><b>F̂</b> @piece</div>"""
# Bokeh would keep the tooltip and the highlight of a region that is gone, until the pointer moves.
_FORGET = "cb_obj.inspected.clear(); hover.properties.renderers.change.emit()"


class Canvas:
    """Shows one kind's results. `ranges` are shared, so that pictures pan and zoom together."""

    def __init__(
        self, ranges: list[Range1d], on_zoom: Callable[[RangesUpdate], None], *, narrow: bool
    ) -> None:
        self._flat, self._narrow = len(ranges) == 1, narrow
        self.sources = {
            name: ColumnDataSource(_empty(name), name=name, syncable=False) for name in _COLUMNS
        }
        self.shading = self.sources.pop("shading")
        self._notes = {"regions": "", "F": ""}
        self._unsent: dict[ColumnDataSource, Columns] = {}
        self._is_outlined = False
        self.outdated = {"count", "picture"}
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
        hover = HoverTool(
            renderers=[self._cells], tooltips=_TOOLTIP, point_policy="follow_mouse", visible=False
        )
        self.plot.add_tools(hover)
        self.sources["cells"].js_on_change("data", CustomJS(args={"hover": hover}, code=_FORGET))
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

    def show(self, result: Counted | Outline | Shading | Blank) -> None:
        """Put a result's words and scales on the page, and keep its data for `flush`."""
        self.outdated -= {"count" if isinstance(result, Counted) else "picture"}
        if isinstance(result, Counted):
            self.headline.value = headline(result)
            return
        self._notes["F" if isinstance(result, Shading) else "regions"] = result.note
        if isinstance(result, Shading):
            self._unsent[self.shading] = self._shaded(result)
        else:
            self._unsent |= self._outlined(result if isinstance(result, Outline) else None)
        self._annotate(is_shaded=bool(len(self._unsent.get(self.shading, self.shading.data)["x"])))

    def flush(self) -> None:
        """Send the data of what has been shown. This must be the last change in a message.

        The browser takes data in over several steps, and fails if a later change of text or layout
        makes it paint in between.
        """
        while self._unsent:
            source, data = self._unsent.popitem()
            if any(map(len, (*data.values(), *source.data.values()))):
                source.data = data

    def expire(self) -> None:
        """Take away what belongs to earlier settings, as its successor is slow to come."""
        if "count" in self.outdated:
            self.headline.value = "<b>Counting…</b>"
        if "picture" in self.outdated:
            self.show(Blank("Working…"))

    def _annotate(self, *, is_shaded: bool) -> None:
        notes = list(filter(None, self._notes.values()))
        is_blank = not (is_shaded or self._is_outlined)
        self.footnote.value = "" if is_blank else escape(" · ".join(notes))
        lines = [textwrap.fill(note, 28 if self._narrow else 80) for note in notes]
        self.excuse.text = "\n".join(lines) if is_blank else ""
        if not self._flat:
            self._bar.visible = is_shaded

    def _outlined(self, outline: Outline | None) -> dict[ColumnDataSource, Columns]:
        """Fit the axes to an outline, and return the sources' new data."""
        layers = outline.layers if outline else {}
        columns = {
            source: layers.get(name) or _empty(name) for name, source in self.sources.items()
        }
        self._is_outlined = "cells" in layers or "lines" in layers
        if outline is None or not outline.keeps_shading:
            columns[self.shading], self._notes["F"] = _empty("shading"), ""
        for axis, name in zip(
            self.plot.axis, outline.axis_names if outline else ("", ""), strict=False
        ):
            axis.axis_label = name
        envelope = outline.envelope if outline else None
        self._heights = () if envelope is None else (envelope[:, 1].min(), envelope[:, 1].max())
        if not self._flat:
            is_crowded = len(columns[self.sources["cells"]]["veil"]) > 300
            self._cells.glyph.line_width = 0.35 if is_crowded else 0.8
        elif self.shading in columns:
            # Otherwise the F that follows sets the height; fitting twice would make the axis jump.
            self._fit_height()
        return columns

    def _shaded(self, shading: Shading) -> Columns:
        """Fit the height or the colours to F, and return its source's new data."""
        values, window = shading.values, shading.window
        if values is None:
            self._fit_height()
            return _empty("shading")
        low, high = values.min(), values.max()
        if self._flat:
            self._fit_height(low, high)
            return {"x": window.spaced(len(values)), "y": values}
        self._colours.update(low=low, high=high if high > low else low + max(1, abs(low)))
        self._bar.title = "F̂ − F" if shading.gap else "F"
        factor, (across, up) = _SMOOTHED_PIXELS / len(values), window.limits
        smooth = ndimage.zoom(values, factor, order=1, mode="nearest", grid_mode=True)
        place = {"x": [across[0]], "y": [up[0]], "dw": [np.ptp(across)], "dh": [np.ptp(up)]}
        return place | {"values": [smooth]}

    def _fit_height(self, *more: float) -> None:
        if self._flat and (heights := (*self._heights, *more)):
            start, end = height_range(min(heights), max(heights), headroom=0.25)
            self.plot.y_range.update(start=start, end=end)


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
