"""The widgets for the machine and for the picture. Each changes the session, and follows it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import panel as pn

from softdeep.figures.explorer.page import widgets
from softdeep.figures.explorer.page.grid import WeightGrid
from softdeep.figures.explorer.page.starts import Starts
from softdeep.figures.explorer.page.widgets import Field
from softdeep.figures.explorer.work.exchange import whole_numbers
from softdeep.figures.explorer.work.session import FIRST_SLICES, Session
from softdeep.figures.explorer.work.state import PageState, resized
from softdeep.figures.plots.section import checked_temperature
from softdeep.regions.display import KIND_NAMES

_WIDE = {"sizing_mode": "stretch_width"}
_SLICES = {"along units": "units", "through data rows": "rows", "through points": "points"}
_SLICE_HINTS = {
    "units": "One or two visible units; the others are 0.",
    "rows": "Two or three rows, counted from 1.",
    "points": "Two or three points, between colons.",
}
_DOMAINS = {"Space": "space", "Box": "box", "Cube": "cube", "Slice": "slice", "Data": "data"}


class _Controls:
    def __init__(self, session: Session) -> None:
        self._session, self._is_following = session, False

    def refresh(self, before: PageState | None) -> None:
        """Show the session's settings, without taking that for a user's choice."""
        self._is_following = True
        try:
            self._follow(self._session.settings, before)
        finally:
            self._is_following = False

    def _follow(self, settings: PageState, before: PageState | None) -> None:
        raise NotImplementedError

    def _watched(self, widget: Any, action: Callable[[Any], None]) -> Any:
        widget.margin = widgets.MARGIN
        return widgets.watch(widget, lambda value: None if self._is_following else action(value))


class MachineControls(_Controls):
    """The left side: kind, sizes, starts, weights, temperature and search."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        kinds = {name: kind for kind, name in KIND_NAMES.items()}
        self.kind = self._watched(_choice(kinds, align="end"), lambda k: session.change(kind=k))
        self.skips = self._watched(
            widgets.toggle("Skip connections"),
            lambda on: session.change(kind="sdbm" if on else "dbm"),
        )
        self.layers = Field("Layers, visible first", "", self._resize, **_WIDE)
        self.starts = Starts(session)
        self.grid = WeightGrid(session.settings.weights, self._edit)
        self.temperature = Field("Temperature", "1", self._type_temperature, width=90)
        self._warmth = self._watched(
            pn.widgets.FloatSlider(
                start=-2,
                end=1,
                step=0.02,
                value=0,
                show_value=False,
                tooltips=False,
                align="end",
                **_WIDE,
            ),
            self._drag_temperature,
        )
        self._warmth.margin = (3, 14, 10, 10)
        self.undo = widgets.button("Undo", session.undo)
        self.layout = pn.Column(
            pn.Row(self.kind, self.layers.box, self.skips, **_WIDE),
            self.layers.flag,
            self.starts.layout,
            self.grid.layout,
            pn.Row(self.temperature.box, self._warmth, **_WIDE),
            self.temperature.flag,
            pn.Row(
                widgets.button("Search for more regions", session.search, color="primary"),
                self.undo,
            ),
            width=490,
            sizing_mode="stretch_height",
        )
        self._is_editing = False

    def _follow(self, settings: PageState, before: PageState | None) -> None:
        self.kind.value, self.undo.disabled = settings.kind, not self._session.history
        has_skips = settings.kind != "rbm" and len(settings.weights.layers) > 2
        self.skips.param.update(value=has_skips and settings.kind == "sdbm", disabled=not has_skips)
        if before is None or settings.weights.layers != before.weights.layers:
            self.layers.set(", ".join(map(str, settings.weights.layers)))
        is_changed = before is None or settings.weights is not before.weights
        if is_changed or (before is not None and settings.kind != before.kind):
            self.grid.show(
                settings.weights, settings.kind, is_new=is_changed and not self._is_editing
            )
        self.starts.refresh()

    def _edit(self, machine: Any, parameter: object) -> None:
        self._is_editing = True
        try:
            self._session.edit(machine, parameter)
        finally:
            self._is_editing = False

    def _resize(self, text: str) -> None:
        layers, settings = whole_numbers(text, "sizes such as 2, 3, 3"), self._session.settings
        if layers != settings.weights.layers:
            self._session.open(resized(settings.weights, layers, self._session.seed), settings.kind)

    def _type_temperature(self, text: str) -> None:
        temperature = checked_temperature(text)
        self._is_following = True
        self._warmth.value = min(max(math.log10(temperature), -2), 1)
        self._is_following = False
        self._session.change(temperature=temperature)

    def _drag_temperature(self, exponent: float) -> None:
        text = f"{10**exponent:.3g}"
        self.temperature.set(text)
        self._session.change(temperature=checked_temperature(text))


class PictureControls(_Controls):
    """The row above the pictures: domain, shading, comparison, view and slice."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.domain = self._watched(_choice(dict(_DOMAINS)), self._choose_domain)
        self.shade = self._watched(
            _choice({"F": False, "F̂ − F": True}), lambda gap: session.change(gap=gap)
        )
        self.compare = self._watched(
            widgets.toggle("Compare the three"),
            lambda on: session.change(compare=on),
        )
        self.how = self._watched(pn.widgets.Select(options=_SLICES, width=160), self._choose_how)
        self.slice = Field("", "", lambda text: session.choose_slice(self.how.value, text), **_WIDE)
        self._hint = widgets.text_pane("hint", align="center")
        self._slicer = pn.Row(
            widgets.caption("hint", "Slice"),
            self.how,
            self.slice.box,
            self._hint,
            **_WIDE,
        )
        views = [
            widgets.button("Reset view", lambda: session.adopt(session.settings.refitted())),
            widgets.button(
                "Show all", lambda: session.adopt(session.settings.refitted(fit_all=True))
            ),
        ]
        first = widgets.caption("hint", "Domain"), self.domain, self.shade, self.compare
        row = pn.FlexBox(*first, *views, align_items="center", **_WIDE)
        self.layout = pn.Column(row, self._slicer, self.slice.flag, **_WIDE)

    def _follow(self, settings: PageState, before: PageState | None) -> None:
        has = {"slice": settings.slice is not None, "data": settings.points is not None}
        options = {name: key for name, key in _DOMAINS.items() if has.get(key, True)}
        self.domain.param.update(options=options, value=settings.domain)
        self.compare.value, self.shade.visible = settings.compare, settings.dimension == 2
        self._slicer.visible = has["slice"]
        if before is None or settings.slice is not before.slice:
            self.how.value, text = self._session.slice_choice
            self.slice.set(text)
        self._hint.value = _SLICE_HINTS[self.how.value]

    def _choose_domain(self, domain: str) -> None:
        settings = replace(self._session.settings, domain=domain)
        self._session.adopt(settings if settings.slice else settings.refitted())

    def _choose_how(self, how: str) -> None:
        self._hint.value = _SLICE_HINTS[how]
        current = self._session.settings.slice
        assert current is not None
        typed = " : ".join(",".join(map(str, point)) for point in current.through)
        self.slice.enter(FIRST_SLICES.get(how, typed))


def _choice(options: dict[str, Any], **more: Any) -> Any:
    return pn.widgets.RadioButtonGroup(options=options, color="primary", variant="outline", **more)
