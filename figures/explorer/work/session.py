"""One user's settings with their history, and the work that they set off. It knows no widgets."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from softdeep import regions
from softdeep.figures.explorer.work import stages
from softdeep.figures.explorer.work.exchange import slice_from
from softdeep.figures.explorer.work.state import PageState
from softdeep.figures.explorer.work.worker import Job, Post, Worker
from softdeep.files import InputError
from softdeep.regions import Architecture, Box, Machine, Points
from softdeep.regions.display import count_text

SEARCH_SECONDS = 5
_UNDO_STEPS = 50
FIRST_SLICES = {"units": "1, 2", "rows": "1, 2, 3"}


class Screen(Protocol):
    """What a session needs of the page."""

    def refresh(self, before: PageState | None) -> None:
        """Make the controls and the pictures' places agree with the settings."""

    def frame(self, view: Box) -> None:
        """Put this box in view."""

    def show(self, kind: str, result: stages.Result) -> None:
        """Show a result in a kind's picture."""

    def expire(self) -> None:
        """Take away the results of earlier settings."""

    def status(self, text: str, *, is_error: bool, can_cancel: bool) -> None:
        """Show one line about what is going on."""


class Session:
    """All methods are for the page's thread, onto which `post` brings the results of work."""

    def __init__(self, settings: PageState, screen: Screen, post: Post) -> None:
        self._screen, self._post = screen, post
        self.seed, self.slice_choice = 0, ("units", FIRST_SLICES["units"])
        self.settings = self._with_slice(settings)
        self.history: deque[PageState] = deque(maxlen=_UNDO_STEPS)
        self._last_edited: object = None
        self._memory: stages.Memory = {}
        self._workers: dict[str, Worker] = {}
        self._busy: dict[str, str] = {}
        self._message, self._is_error, self._searches = "", False, 0

    def change(self, **changes: Any) -> None:
        """Change settings, and redraw."""
        self.adopt(replace(self.settings, **changes))

    def edit(self, weights: Machine, what: object = None) -> None:
        """Change the machine and keep the view. A run of edits of one `what` is undone as one."""
        if what is None or what != self._last_edited:
            self.history.append(self.settings)
        self._last_edited = what
        self.change(weights=weights)

    def open(self, weights: Machine, kind: str) -> None:
        """Start from another machine, and fit the view to it."""
        self.history.append(self.settings)
        self._last_edited = None
        self.adopt(replace(self.settings, weights=weights, kind=kind).refitted())

    def open_data(self, data: Points) -> None:
        """Lay these rows over the picture, and take a slice through the first of them."""
        settings = replace(self.settings, data=data)
        if settings.points is not None:
            settings = self._with_slice(replace(settings, slice=None)).refitted()
        self.adopt(settings)

    def choose_slice(self, how: str, text: str) -> None:
        """Show the slice that `text` names, or refuse it."""
        chosen = slice_from(how, text, self.settings.weights.n_visible, self.settings.points)
        self.slice_choice = how, text
        self.adopt(replace(self.settings, slice=chosen).refitted())

    def undo(self) -> None:
        """Go back to the machine before the last change of it."""
        if self.history:
            old, self._last_edited = self.history.pop(), None
            view = old.view if old.slice == self.settings.slice else None
            self.change(weights=old.weights, kind=old.kind, view=view)

    def adopt(self, settings: PageState) -> None:
        """Make `settings` the present ones, and compute what they ask for."""
        before, self.settings = self.settings, self._with_slice(settings)
        settings = self.settings
        if (settings.weights, settings.kind) != (before.weights, before.kind):
            self._drop("search")
            self.say("")
        elif self._is_error:
            self.say("")
        self._screen.refresh(before)
        self.redraw()

    def redraw(self) -> None:
        """Compute the present settings, in place of any earlier ones."""
        arguments = self.settings, self._memory, self._framed, self._screen.show
        self._worker("redraw").submit(lambda job: stages.redraw(job, *arguments))

    def search(self) -> None:
        """Look for a machine of the same architecture with more regions, and open it."""
        self._searches += 1
        self.run("search", partial(self._search, self.settings, self._searches))

    def _search(self, settings: PageState, seed: int, job: Job) -> None:
        job.doing, job.winds_up = "Looking for more regions", True
        machine, kind = settings.machine, settings.kind
        limits: dict[str, Any] = {"time_limit": SEARCH_SECONDS, "stop": job.stop}
        count = regions.count_regions(machine, **limits)
        if not count.exact:
            job.send(self.say, "A search needs this machine's exact count, which takes too long.")
            return
        found = regions.search(
            Architecture(machine.layers, kind), start=machine, rng=seed, **limits
        )
        outlook = "No machine of this shape has more." if found.optimal else "You may search again."
        if found.count > count.value:
            gain = f"{count_text(found.count)} regions, up from {count_text(count.value)}"
            job.send(self._improved, found.machine, kind, f"Found {gain}. {outlook}")
        else:
            job.send(self.say, f"Found none with more regions. {outlook}")

    def _improved(self, machine: Machine, kind: str, message: str) -> None:
        self.open(machine, kind)
        self.say(message)

    def run(self, name: str, work: Callable[[Job], None]) -> None:
        """Start a job, in place of any earlier one of this name."""
        self.say("")
        self._worker(name).submit(work)

    def say(self, message: str, is_error: bool = False) -> None:
        """Show a message until the next change."""
        self._message, self._is_error = message, is_error
        self._show_status()

    def cancel(self) -> None:
        """End all work, and show what there is."""
        for worker in self._workers.values():
            worker.cancel()

    def close(self) -> None:
        """End all work for good."""
        for name in list(self._workers):
            self._drop(name)

    def wait(self, seconds: float) -> bool:
        """Return whether each job ended within `seconds`."""
        return all(worker.wait(seconds) for worker in list(self._workers.values()))

    def _with_slice(self, settings: PageState) -> PageState:
        """Give a machine a slice if it needs one, and leave a domain that it has not got."""
        n_visible, chosen = settings.weights.n_visible, settings.slice
        if n_visible <= 2:
            chosen = None
        elif chosen is None or len(chosen.through[0]) != n_visible:
            chosen = None
            for how in ("rows", "units"):
                with suppress(InputError):
                    if chosen is None:
                        chosen = slice_from(how, FIRST_SLICES[how], n_visible, settings.points)
                        self.slice_choice = how, FIRST_SLICES[how]
        has = {"slice": chosen is not None, "data": settings.points is not None}
        domain = settings.domain if has.get(settings.domain, True) else "space"
        settings = settings if chosen is settings.slice else settings.refitted()
        return replace(settings, slice=chosen, domain=domain)

    def _framed(self, view: Box) -> None:
        if self.settings.view is None:
            self.settings = replace(self.settings, view=view)
        self._screen.frame(view)

    def _drop(self, name: str) -> None:
        if name in self._workers:
            self._workers[name].drop()

    def _worker(self, name: str) -> Worker:
        if name not in self._workers:
            on_error = partial(self.say, is_error=True)
            self._workers[name] = Worker(self._post, partial(self._set_busy, name), on_error)
        return self._workers[name]

    def _set_busy(self, name: str, text: str) -> None:
        self._busy[name] = text
        self._show_status()
        if text and name == "redraw":
            self._screen.expire()

    def _show_status(self) -> None:
        busy = list(filter(None, self._busy.values()))
        text = " · ".join(filter(None, [self._message, *busy]))
        self._screen.status(text, is_error=self._is_error, can_cancel=bool(busy))
