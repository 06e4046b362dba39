"""The tabs that give a machine to start from, and data."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn

from softdeep import regions
from softdeep.figures.explorer.page.widgets import MARGIN, Field, button, text_pane, toggle, watch
from softdeep.figures.explorer.work.exchange import read_upload, whole_numbers
from softdeep.figures.explorer.work.session import Session
from softdeep.figures.explorer.work.state import drawn
from softdeep.figures.explorer.work.worker import Job, on_page
from softdeep.files import InputError
from softdeep.learning.data import read_points
from softdeep.regions import Architecture, Machine, Points
from softdeep.regions.display import KIND_NAMES

_CHOOSE = "Choose…"
_BEST = "the best for this kind and these layers"

Start = Callable[[], tuple[Machine, str]]


class Starts:
    """Each choice replaces the session's machine, which Undo brings back."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seed = Field("Seed", str(session.seed), self._type_seed, width=90)
        self._rescaled = watch(toggle("Rescale to the box"), self._rescale)
        self._built: tuple[int, int, Machine] | None = None
        self._data_note = text_pane("hint")
        atlas = dict(map(_atlas_start, regions.atlas()))
        constructions: dict[str, Start] = {
            **{f"gBM({n})": partial(self._bundle, 1, n) for n in range(1, 9)},
            **{
                f"a bundle of {m} gBM({n})": partial(self._bundle, m, n)
                for m, n in ((2, 1), (2, 2), (2, 3), (2, 4), (3, 2), (3, 3))
            },
            _BEST: self._best,
        }
        hint, wide = partial(text_pane, "hint"), {"sizing_mode": "stretch_width"}
        tabs = {
            "Random": [
                pn.Row(self._seed.box, button("Draw another", self._draw_next)),
                self._seed.flag,
            ],
            "Construction": [
                hint("The paper's machines, with the most regions that their units allow."),
                pn.Row(self._menu("construction", constructions), self._rescaled, **wide),
            ],
            "Atlas": [
                hint("The machines with the most regions known."),
                self._menu("atlas", atlas),
            ],
            "File": [
                hint("A machine: .json, .npz, .mat or .safetensors."),
                self._upload("machine-file", self._open_machine),
            ],
            "Data": [self._data_note, self._upload("data-file", self._open_data)],
        }
        pages = [
            (name, pn.Column(*parts, min_height=68, margin=(3, 0, 0, 0), **wide))
            for name, parts in tabs.items()
        ]
        self.layout = pn.Tabs(*pages, margin=(0, 5), **wide)

    def refresh(self) -> None:
        """Say what data there is, and whether it fits the machine."""
        settings, text = self._session.settings, "A table with a point in each row."
        if settings.data is not None:
            rows, columns = settings.data.rows.shape
            text = f"{rows:,} rows of {columns:,} numbers"
            unfit = f"; unused, as there are {settings.weights.n_visible:,} visible units"
            text += "." if settings.points else f"{unfit}."
        self._data_note.value = escape(text)

    def _type_seed(self, text: str) -> None:
        seed, *more = whole_numbers(text, "a whole number")
        if more:
            raise InputError("expected one whole number")
        settings = self._session.settings
        self._session.open(drawn(settings.weights.layers, seed), settings.kind)
        self._session.seed = seed

    def _draw_next(self) -> None:
        self._seed.enter(str(self._session.seed + 1))

    def _bundle(self, width: int, depth: int) -> tuple[Machine, str]:
        machine = regions.bundle(width, depth, rescaled=self._rescaled.value)
        self._built = width, depth, machine
        return machine, "sdbm"

    def _rescale(self, _: bool) -> None:
        if self._built is not None and self._built[2] is self._session.settings.weights:
            self._session.open(*self._bundle(*self._built[:2]))

    def _best(self) -> tuple[Machine, str]:
        settings = self._session.settings
        shape = Architecture(settings.machine.layers, settings.kind)
        return regions.search(shape, steps=0, rng=0).machine, settings.kind

    def _menu(self, role: str, starts: dict[str, Start]) -> Any:
        menu = pn.widgets.Select(
            options=[_CHOOSE, *starts],
            css_classes=[role],
            sizing_mode="stretch_width",
            margin=MARGIN,
        )

        def choose(name: str) -> None:
            if name == _CHOOSE:
                return
            menu.value = _CHOOSE
            self._session.run(
                "open", lambda job: self._send(job, *starts[name](), f"Opened {name}")
            )

        return watch(menu, choose)

    def _upload(self, role: str, read: Callable[[Job, str, bytes], None]) -> Any:
        chooser = pn.widgets.FileInput(css_classes=[role], margin=MARGIN)

        def uploaded(content: bytes | None) -> None:
            if content is not None:
                name = str(chooser.filename)
                self._session.run(role, lambda job: read(job, name, content))
                # Otherwise the browser would ignore the same file, chosen again once mended.
                chooser.clear()
                chooser.value = None

        return watch(chooser, uploaded)

    def _open_machine(self, job: Job, name: str, content: bytes) -> None:
        job.doing = "Reading"
        machine = read_upload(name, content, regions.load)
        self._send(job, machine, machine.architecture.kind, f"Opened {name}")

    def _open_data(self, job: Job, name: str, content: bytes) -> None:
        job.doing = "Reading"
        rows, notes = read_upload(name, content, read_points)
        job.send(self._session.open_data, Points(rows))
        remarks = (on_page(note).partition(": ")[2] for note in notes)
        job.send(self._session.say, "; ".join([f"Opened {name}", *remarks]))

    def _send(self, job: Job, machine: Machine, kind: str, message: str) -> None:
        job.send(self._session.open, machine, kind)
        job.send(self._session.say, message)


def _atlas_start(entry: regions.SearchResult) -> tuple[str, Start]:
    kind, layers = entry.architecture.kind, entry.architecture.layers
    return f"{KIND_NAMES[kind]} {layers}: {entry.count} regions", lambda: (entry.machine, kind)
