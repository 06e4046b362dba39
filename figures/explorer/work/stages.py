"""The calls to the library behind one redraw, quickest first, each sent to the page when done."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from softdeep import regions
from softdeep.figures.explorer.work.edits import as_kind
from softdeep.figures.explorer.work.memory import MAX_REGIONS, Memory
from softdeep.figures.explorer.work.shapes import Count, Found, Headline, Outline, Result, Shading
from softdeep.figures.explorer.work.state import PageState
from softdeep.figures.explorer.work.worker import Job
from softdeep.figures.plots import estimated
from softdeep.figures.plots.section import Section
from softdeep.figures.plots.window import Window, box_around, box_around_regions
from softdeep.files import Array, InputError, TooLargeError
from softdeep.regions import Architecture, Box, Machine, UpperBound
from softdeep.regions.counting import Domain
from softdeep.regions.display import KIND_NAMES, count_text
from softdeep.regions.extremes import printed_bound

QUICK_SECONDS = 0.25
# Terms of F, and points along each axis at most, by the picture's dimension.
_ROUGH = {1: (4e5, 600), 2: (4e5, 64)}
_FINE = {1: (1e8, 600), 2: (1e8, 160)}
_FEWEST_POINTS = 12
# The most regions that a view is fitted to, by the picture's dimension.
_FITTED = {1: 1 << 20, 2: MAX_REGIONS}
_FITTED_ON_REQUEST = {1: 1 << 20, 2: 20_000}
# Lets the page send the first picture undisturbed, and spares the fine one during a drag.
_PAUSE_SECONDS = 0.06

# Work that outlasts a redraw: what it is about, and a job that leaves its result in the memory.
Task = tuple[Hashable, Callable[[Job], None]]


def redraw(
    job: Job,
    state: PageState,
    memory: Memory,
    frame: Callable[[Box], None],
    show: Callable[[int, Result], None],
    go_on: Callable[[dict[str, Task]], None],
) -> None:
    """Compute what is quick of what `state` asks for.

    `frame` gets the view, `show` the results for each picture, and `go_on` the next slow count and
    the next slow search for the regions in view.
    """
    cases = [_Case(state, kind, memory) for kind in state.kinds]
    tasks: dict[str, Task] = {}
    for place, case in enumerate(cases):
        job.begin("Counting")
        headline = case.headline(job)
        job.send(show, place, headline)
        if headline.result.pending:
            tasks.setdefault("count", (case.subject, case.count_on))
    if (view := state.view) is None:
        job.send(frame, view := _first_view(cases[-1], job))
    windows = {}
    for place, case in enumerate(cases):
        job.begin("Finding the regions in view")
        job.send(show, place, outline := case.outline(view, job))
        if (window := outline.window) is not None:
            windows[place] = window
            if outline.found.pending:
                tasks.setdefault(
                    "regions", ((id(window.section), view), partial(case.find, window))
                )
            if (shading := case.shading(window, _ROUGH, job)) is not None:
                job.send(show, place, shading)
    job.send(go_on, tasks)
    job.pause(_PAUSE_SECONDS)
    for place, window in windows.items():
        job.send(show, place, cases[place].shading(window, _FINE, job))


def all_in_view(job: Job, state: PageState, memory: Memory, seconds: float | None = None) -> Box:
    """Return a view that meets every region of every picture, or say why there is none."""
    job.begin("Finding every region")
    boxes = []
    for kind in state.kinds:
        case, name = _Case(state, kind, memory), KIND_NAMES[kind]
        whole = case.whole(seconds, job)
        job.check()
        if whole.exact is None:
            reason = whole.refusal or "that takes too long"
            raise InputError(f"the {name}'s regions cannot all be found: {reason}")
        if whole.exact.value > (most := _FITTED_ON_REQUEST[state.dimension]):
            raise TooLargeError(
                f"the {name} has {count_text(whole.exact.value)} regions here, and a view is "
                f"fitted to {most:,} at most"
            )
        boxes.append(box_around_regions(whole.exact))
    lows, highs = zip(*((box.low, box.high) for box in boxes), strict=True)
    around = Box(np.array(lows, object).min(axis=0), np.array(highs, object).max(axis=0))
    return Window.of(case.section, around).box


def _first_view(case: "_Case", job: Job) -> Box:
    """Return a view of the domain or the data, or else of the regions without the far corners."""
    state = case.state
    with suppress(InputError):
        if state.slice is not None and (state.slice.anchors or state.points):
            points = np.eye(state.dimension + 1)[:, 1:]
            points = points if case.points is None else np.vstack([points, case.points])
            margin = np.ptp(points, axis=0) / 5
            return Box(points.min(axis=0) - margin, points.max(axis=0) + margin)
        domain = "cube" if state.domain in ("box", "cube") else state.counted_on
        if (state.slice is None or domain == "cube") and (near := box_around(domain)):
            return near
        count = case.whole(QUICK_SECONDS, job).exact
        if count is not None and count.value <= _FITTED[state.dimension]:
            return Window.of(case.section, box_around_regions(count, outliers=False)).box
    return Box(-2, 2)


@lru_cache(maxsize=16)
def _bounds(kind: str, layers: tuple[int, ...]) -> tuple[UpperBound | None, UpperBound]:
    printed = printed_bound(kind, layers)
    with suppress(TooLargeError):
        return regions.upper_bound(Architecture(layers, kind)), printed
    return None, printed


@dataclass(frozen=True)
class _Case:
    """One kind's share of a redraw."""

    state: PageState
    kind: str
    memory: Memory

    @cached_property
    def machine(self) -> Machine:
        return as_kind(self.state.weights, self.kind)

    @cached_property
    def section(self) -> Section:
        return self.memory.section(self.machine, self.state.along)

    @cached_property
    def subject(self) -> tuple[Machine, Domain]:
        """What is counted. A slice is counted as its section, whose regions the picture can use."""
        with suppress(InputError):
            if self.state.domain == "slice" and not self.section.rounded:
                return self.section.machine, "space"
        return self.machine, self.state.counted_on

    @cached_property
    def points(self) -> Array | None:
        """The data, in the picture's coordinates."""
        if self.state.data is None or self.state.points is None:
            return None
        key = self.state.data, self.state.along
        if (projected := self.memory.projections.get(key)) is None:
            projected = self.section.project(self.state.data.overlaid)
            self.memory.projections.keep(key, projected)
        return np.asarray(projected)

    def whole(self, seconds: float | None, job: Job) -> Count:
        """Return the count on the whole line or plane of the picture."""
        if self.section.rounded:
            return Count(None, refusal="the machine is too large to count on any slice")
        return self.memory.count(self.section.machine, "space", seconds, job.stop)

    def headline(self, job: Job) -> Headline:
        count = self.memory.count(*self.subject, QUICK_SECONDS, job.stop)
        layers, on = self.machine.layers, ""
        if self.state.domain == "slice":
            layers = (self.state.dimension, *layers[1:])
            on = "on a line" if self.state.dimension == 1 else "on a plane"
        return Headline(self.kind, self.state.where, on, count, *_bounds(self.kind, layers))

    def count_on(self, job: Job) -> None:
        job.begin("Counting", winds_up=True)
        self.memory.count(*self.subject, None, job.stop)

    def find(self, window: Window, job: Job) -> None:
        job.begin("Finding the regions in view")
        self.memory.found(window, None, job.stop)

    def outline(self, view: Box, job: Job) -> Outline:
        try:
            window, points = Window.of(self.section, view), self.points
        except InputError as error:
            return Outline(None, Found(), f"There is no picture: {error.cause}.")
        found = self.memory.found(window, QUICK_SECONDS, job.stop)
        outline = Outline.of(self.state, window, found, points)
        if (contents := found.contents) is not None:
            counted, whole = [True] * len(contents.regions), self.memory.whole(self.section)
            known = self.memory.known(*self.subject)
            count = known.exact if known else None
            is_part = self.state.slice is None and self.state.domain != "space"
            if is_part and count and contents.count and count.value <= MAX_REGIONS:
                counted = contents.counted(count)
            outline = outline.with_regions(self.state, counted, whole.value if whole else None)
        return replace(outline, is_light=_samples(window, _ROUGH) >= _FEWEST_POINTS)

    def shading(
        self, window: Window, budgets: dict[int, tuple[float, int]], job: Job
    ) -> Shading | None:
        """Return F as sharp as a budget allows. With the fine one, there is always a result."""
        job.begin("Summing F")
        gap, temperature = self.state.gap and self.state.dimension == 2, self.state.temperature
        key = id(window.section), window.box, gap, temperature
        shading: Shading | None = self.memory.shadings.get(key)
        if shading is not None:
            return shading
        shading, size = Shading(window, None, gap, temperature), _samples(window, budgets)
        try:
            if size < _FEWEST_POINTS:
                raise TooLargeError("it is a sum over too many hidden states")
            if self.state.dimension == 2:
                values = window.heat(size, temperature, gap=gap)
            else:
                values = window.section.free_energy(window.spaced(size)[:, None], temperature)
            shading = replace(shading, values=values)
        except TooLargeError as error:
            if budgets is not _FINE:
                return None
            shading = _in_place_of_f(shading, error)
        if budgets is _FINE or size == _samples(window, _FINE):
            self.memory.shadings.keep(key, shading)
        return shading


def _samples(window: Window, budgets: dict[int, tuple[float, int]]) -> int:
    with suppress(TooLargeError):
        return window.samples(*budgets[window.section.dimension])
    return 0


def _in_place_of_f(empty: Shading, error: TooLargeError) -> Shading:
    with suppress(TooLargeError):
        if not empty.gap:
            values = estimated.mean_field(empty.window, empty.temperature, MAX_REGIONS)
            note = "F is only its mean-field upper bound"
            return replace(empty, values=values, is_bound=True, note=note)
    return replace(empty, note=f"F is not drawn: {error.cause}.")
