"""The table in which any bias or weight is edited: a row for each unit."""

import json
from collections.abc import Callable
from importlib import resources
from itertools import islice
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from softdeep.figures.explorer.page.widgets import Field
from softdeep.figures.explorer.work.exchange import whole_numbers
from softdeep.figures.explorer.work.state import Parameter, Unit, is_linked, value_of, with_value
from softdeep.figures.explorer.work.worker import on_page
from softdeep.files import InputError, SoftdeepError, format_number, parse_number, shown, to_exact
from softdeep.regions import Machine
from softdeep.regions.display import number_text, unit_name

# A larger machine is shown this much at a time.
ROWS, COLUMNS = 24, 16

_FILES = resources.files(__package__)


class WeightTable(JSComponent):  # type: ignore[misc]
    # As JSON, which Bokeh checks and sends many times faster than nested lists.
    table = param.String()
    _esm = _FILES.joinpath("grid.js").read_text("utf-8")
    _stylesheets = [_FILES.joinpath("grid.css").read_text("utf-8")]  # noqa: RUF012


class WeightGrid:
    """Shows a machine, and calls ``on_edit(machine, parameter)`` with each changed one."""

    def __init__(self, machine: Machine, on_edit: Callable[[Machine, Parameter], None]) -> None:
        self._machine, self._kind, self._on_edit = machine, "sdbm", on_edit
        self.on_shown: Callable[[], None] = lambda: None
        self._mistyped: dict[Parameter, tuple[str, str]] = {}
        self._in_view: dict[str, Parameter] = {}
        self._starts: list[Unit] = [(0, 0), (0, 0)]
        self.component = WeightTable(sizing_mode="stretch_both", margin=(3, 5))
        self.component.on_msg(lambda event: self.receive(event.data))
        self._fields = [
            Field(f"First {name} (layer, unit)", "0, 1", self._mover(axis), width=170)
            for axis, name in enumerate(("row", "column"))
        ]
        self._pager = pn.Column(
            pn.Row(*(f.box for f in self._fields)),
            *(f.flag for f in self._fields),
            sizing_mode="stretch_width",
        )
        self.layout = pn.Column(self._pager, self.component, sizing_mode="stretch_both")

    def show(self, machine: Machine, kind: str, *, is_new: bool = False) -> None:
        """Show `machine`, with the links that `kind` lacks struck out."""
        if is_new or machine.layers != self._machine.layers:
            self._mistyped.clear()
        if machine.layers != self._machine.layers or not self._in_view:
            # Many rows of visible biases would hide every weight.
            self._starts = [
                (int(machine.n_visible > ROWS // 2 and machine.n_hidden > 0), 0),
                (0, 0),
            ]
            for field, (k, _) in zip(self._fields, self._starts, strict=True):
                field.set(f"{k}, 1")
        self._machine, self._kind = machine, kind
        self._pager.visible = (
            sum(machine.layers) > ROWS
            or sum(machine.layers[:-1]) > COLUMNS
            or machine.n_visible > ROWS // 2
        )
        self._refresh()

    def receive(self, message: dict[str, str]) -> None:
        """Act on a cell's new `text`, or on a `step` to add to it."""
        if "shown" in message:
            self.on_shown()
        if (parameter := self._in_view.get(message.get("key", ""))) is None:
            return
        old, text = value_of(self._machine, parameter), message.get("text", message.get("step", ""))
        self._mistyped.pop(parameter, None)
        try:
            value = parse_number(text, _label(parameter))
            value += to_exact(old, "the value") if "step" in message else 0
            changed = with_value(self._machine, parameter, value)
        except SoftdeepError as error:
            self._mistyped[parameter] = text, f"{on_page(error)}. It is still {number_text(old)}."
            changed = self._machine
        if value_of(changed, parameter) == old:
            self._refresh()
        else:
            self._on_edit(changed, parameter)

    def _mover(self, axis: int) -> Callable[[str], None]:
        def move(text: str) -> None:
            layers = self._machine.layers[: -1 if axis else None]
            k, i = [*whole_numbers(text, "a layer and a unit, such as 1, 25"), 1, 0][:2]
            if k >= len(layers) or not 1 <= i <= layers[k]:
                raise InputError(f"there is no unit {shown(i)} of layer {shown(k)} here")
            self._starts[axis] = k, i - 1
            self._refresh()

        return move

    def _refresh(self) -> None:
        layers = self._machine.layers
        across = _units(layers[:-1], self._starts[1], COLUMNS)
        self._in_view, rows = {}, []
        for unit in _units(layers, self._starts[0], ROWS):
            links = [self._cell((unit, other)) if other[0] < unit[0] else None for other in across]
            cells = [self._cell((unit, None)), *links]
            rows.append({"name": unit_name(*unit), "first": unit[1] == 0, "cells": cells})
        table = {
            "columns": ["bias", *(unit_name(*unit) for unit in across)],
            "rows": rows,
            "flag": " ".join(reason for _, reason in list(self._mistyped.values())[-2:]),
        }
        self.component.table = json.dumps(table)

    def _cell(self, parameter: Parameter) -> dict[str, Any]:
        (k, i), other = parameter
        key = f"{k}.{i}" + (f"-{other[0]}.{other[1]}" if other else "")
        self._in_view[key] = parameter
        value, (typed, reason) = (
            value_of(self._machine, parameter),
            self._mistyped.get(parameter, ("", "")),
        )
        full = repr(value) if isinstance(value, float) else format_number(value)
        is_off = other is not None and not is_linked(self._kind, k, other[0])
        return {
            "key": key,
            "label": _label(parameter),
            "text": typed if reason else number_text(value, digits=3),
            "title": reason or full + " (kept, but not a link of this kind)" * is_off,
            "value": float(value) if -1e15 < value < 1e15 else 0,
            "off": is_off,
            "wrong": bool(reason),
        }


def _units(layers: tuple[int, ...], start: Unit, most: int) -> list[Unit]:
    """Return up to `most` units from `start` on."""
    every = (
        (k, i)
        for k in range(start[0], len(layers))
        for i in range(start[1] * (k == start[0]), layers[k])
    )
    return list(islice(every, most))


def _label(parameter: Parameter) -> str:
    unit, other = parameter
    name = unit_name(*unit)
    return f"bias of {name}" if other is None else f"weight {name} to {unit_name(*other)}"
