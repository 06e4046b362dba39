"""The calls to the library behind one redraw, quickest first, each sent to the page when done."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from softdeep import regions
from softdeep.figures.explorer.work.shapes import Blank, Counted, Outline, Shading
from softdeep.figures.explorer.work.state import PageState, as_kind
from softdeep.figures.explorer.work.worker import Job
from softdeep.figures.plots import estimated
from softdeep.figures.plots.section import Section
from softdeep.figures.plots.window import (
    CrowdedError,
    Window,
    box_around,
    box_around_regions,
    check_drawable,
)
from softdeep.files import Array, InputError, TooLargeError, UndecidedError
from softdeep.regions import Architecture, Box, Machine, Points, RegionCount, UpperBound
from softdeep.regions.counting import Domain

MAX_REGIONS = 3_000
MAX_POINTS = 2_000
QUICK_SECONDS = 0.25
# Terms of F, and points along each axis at most, by the picture's dimension.
_ROUGH = {1: (4e5, 600), 2: (4e5, 64)}
_FINE = {1: (1e8, 600), 2: (1e8, 160)}
_FEWEST_POINTS = 12
# Lets the page send the first picture undisturbed, and spares the fine one during a drag.
_PAUSE_SECONDS = 0.06

Result = Counted | Outline | Shading | Blank
# The counts that need no more work: the exact, the refused and the cancelled.
Memory = dict[tuple[Machine, Domain], Counted]


def redraw(
    job: Job,
    settings: PageState,
    memory: Memory,
    frame: Callable[[Box], None],
    show: Callable[[str, Result], None],
) -> None:
    """Compute what `settings` ask for. `frame` gets the view, and `show` each kind's results."""
    cases = [_Case(job, settings, kind, memory, show) for kind in settings.kinds]
    for key in memory.keys() - {case.key for case in cases}:
        del memory[key]
    try:
        for case in cases:
            case.count(QUICK_SECONDS)
        view = settings.view or _fitted(settings, cases[-1].counted.count)
        job.send(frame, view)
        for case in cases:
            case.outline(view, QUICK_SECONDS)
            case.shade(_ROUGH)
        job.pause(_PAUSE_SECONDS)
        for case in cases:
            case.shade(_FINE)
        for case in cases:
            case.outline(view, None)
            case.count(None)
    finally:
        for case in cases:
            case.wind_up()


def _fitted(settings: PageState, count: RegionCount | None) -> Box:
    machine, domain = as_kind(settings.weights, settings.kinds[-1]), settings.counted_on
    near = box_around(settings.slice or ("cube" if domain == "box" else domain))
    if near is not None and not settings.fit_all:
        return near
    with suppress(InputError, UndecidedError):
        section = section_of(machine, settings.slice or "space")
        if count is None or count.domain != "space" or settings.slice is not None:
            count = regions.count_regions(section.machine, time_limit=QUICK_SECONDS)
        check_drawable(count.value, MAX_REGIONS if section.dimension == 2 else 1 << 20)
        return Window.of(section, box_around_regions(count, outliers=settings.fit_all)).box
    return near or Box(-2, 2)


@lru_cache(maxsize=3)
def section_of(machine: Machine, along: Domain) -> Section:
    """Return the exact section or, where that is refused, one in floats for an estimate."""
    try:
        return Section.of(machine, along)
    except TooLargeError:
        return Section.of(machine, along, rounded=True)


@lru_cache(maxsize=16)
def _bound(kind: str, layers: tuple[int, ...]) -> UpperBound:
    return regions.upper_bound(Architecture(layers, kind))


@lru_cache(maxsize=2)
def _projected(points: Points, along: Domain, machine: Machine) -> Array:
    return section_of(machine, along).project(overlaid_rows(points))


def overlaid_rows(points: Points) -> Array:
    """Return the rows that a picture shows: all of them, or an even selection."""
    return points.rows[:: -(-len(points.rows) // MAX_POINTS)]


@dataclass
class _Case:
    """One kind's share of a redraw. Each step does nothing once it has its final result."""

    job: Job
    settings: PageState
    kind: str
    memory: Memory
    show: Callable[[str, Result], None]
    counted: Counted = field(init=False)
    _outline: Outline | None = None
    _shaded: int = 0
    _refusal: str = ""

    def __post_init__(self) -> None:
        self.machine = as_kind(self.settings.weights, self.kind)
        self.key = self.machine, self.settings.counted_on
        self.counted = Counted(self.kind, self.machine.layers, None, None, pending=True)

    def count(self, seconds: float | None) -> None:
        if not self.counted.pending:
            return
        self._begin("Counting")
        found = self.memory.get(self.key) or self._counted(seconds)
        bound = _bound(self.kind, self.machine.layers)
        self.counted = replace(found, kind=self.kind, bound=bound)
        if not found.pending:
            self.memory[self.key] = found
        self.job.send(self.show, self.kind, self.counted)

    def _counted(self, seconds: float | None) -> Counted:
        before, self.job.winds_up = self.counted, True
        try:
            count = regions.count_regions(*self.key, time_limit=seconds, stop=self.job.stop)
        except TooLargeError as error:
            return replace(before, pending=False, note=f"Too large to count: {error.cause}.")
        finally:
            self.job.winds_up = False
        if before.count and before.count.upper - before.count.lower < count.upper - count.lower:
            count = before.count
        cancelled = self.job.cancelled and not count.exact
        pending = not (count.exact or cancelled)
        return replace(before, count=count, pending=pending, note="Cancelled." * cancelled)

    def outline(self, view: Box, seconds: float | None) -> None:
        if self._refusal or (self._outline is not None and not self._outline.pending):
            return
        self._begin("Finding the regions in view")
        along, points = self.settings.slice or "space", self.settings.points
        try:
            window = Window.of(section_of(self.machine, along), view)
            projected = None if points is None else _projected(points, along, self.machine)
        except InputError as error:
            self._refusal = f"There is no picture: {error.cause}."
            self.job.send(self.show, self.kind, Blank(self._refusal))
            return
        outline = Outline.of(window, self.key[1], projected, self.settings.slice is not None)
        try:
            if (lines := window.crowded_boundaries(MAX_REGIONS)) is not None:
                outline = outline.with_boundaries(lines)
            else:
                outline = self._with_regions(outline, seconds)
        except UndecidedError:
            outline = replace(outline, pending=True, note="Finding the regions in view…")
        except TooLargeError as error:
            outline = replace(outline, note=f"No regions are drawn: {error.cause}.")
        self._outline = replace(
            outline, keeps_shading=self._outline is not None or self._is_light(window)
        )
        self.job.send(self.show, self.kind, self._outline)

    def _with_regions(self, outline: Outline, seconds: float | None) -> Outline:
        window = outline.window
        try:
            if not window.section.rounded:
                found = window.contents(most=MAX_REGIONS, time_limit=seconds, stop=self.job.stop)
                return outline.with_contents(found, self._highlighted())
        except CrowdedError:
            raise
        except TooLargeError:
            pass
        found, title = estimated.estimated_contents(window, MAX_REGIONS)
        note = "This picture is " + title.lower().replace("\n", "; ")
        return outline.with_contents(found, None, note)

    def _highlighted(self) -> RegionCount | None:
        """Return the count whose regions stand out, on a domain that the picture shows whole."""
        count = self.counted.count
        if count is None or self.settings.slice is not None or count.domain == "space":
            return None
        return count if count.exact and count.value <= MAX_REGIONS else None

    @staticmethod
    def _is_light(window: Window) -> bool:
        with suppress(TooLargeError):
            return window.samples(*_ROUGH[window.section.dimension]) >= _FEWEST_POINTS
        return False

    def shade(self, budgets: dict[int, tuple[float, int]]) -> None:
        if self._outline is None:
            return
        self._begin("Summing F")
        window, settings = self._outline.window, self.settings
        try:
            size = window.samples(*budgets[window.section.dimension])
            if size < _FEWEST_POINTS and budgets is _FINE:
                raise TooLargeError("it is a sum over too many hidden states")
            if size < _FEWEST_POINTS or size <= self._shaded:
                return
            if window.section.dimension == 2:
                values = window.heat(size, settings.temperature, gap=settings.gap)
            else:
                x = window.spaced(size)[:, None]
                values = window.section.free_energy(x, settings.temperature)
            shading, self._shaded = Shading(window, values, settings.gap), size
        except TooLargeError as error:
            if budgets is not _FINE:
                return
            shading = self._in_place_of_f(window, error)
        self.job.send(self.show, self.kind, shading)

    def _in_place_of_f(self, window: Window, error: TooLargeError) -> Shading:
        with suppress(TooLargeError):
            if not self.settings.gap:
                values = estimated.mean_field(window, self.settings.temperature, MAX_REGIONS)
                return Shading(window, values, False, "F is only its mean-field upper bound")
        return Shading(window, None, self.settings.gap, f"F is not drawn: {error.cause}.")

    def wind_up(self) -> None:
        """Leave nothing on the page that promises more."""
        if self.counted.pending:
            self.counted = replace(
                self.counted, pending=False, note="Cancelled." * self.job.cancelled
            )
            if self.job.cancelled and self.counted.count is not None:
                self.memory[self.key] = self.counted
            self.job.send(self.show, self.kind, self.counted)
        if self._outline is None:
            self.job.send(self.show, self.kind, Blank(self._refusal or "Stopped before a picture."))
        elif self._outline.pending:
            note = "Cancelled before the regions in view were found."
            ended = replace(self._outline, pending=False, note=note, keeps_shading=True)
            self.job.send(self.show, self.kind, ended)

    def _begin(self, doing: str) -> None:
        self.job.check()
        self.job.doing, self.job.progress = doing, ""
