"""Runs work away from the page's thread. A new job ends the one before it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from softdeep.files import COMPILING, SoftdeepError, watch_progress, worded

# Work that ends sooner shows no sign of being busy.
_TICK_SECONDS = 0.3

Post = Callable[[Callable[[], None]], None]


def on_page(message: object) -> str:
    """Return an error or a note, with the remedies that the page has a control for."""
    return worded(message, lambda option: "the Domain buttons" if option[0] == "domain" else None)


class Stopped(Exception):
    """Ends a job from inside the library's long loops."""


class Job:
    """One piece of work, with what it needs to report, and to learn that it should end."""

    def __init__(self, work: Callable[["Job"], None], post: Post) -> None:
        self.work, self._post = work, post
        self.superseded, self.cancelled, self.has_ended = threading.Event(), False, False
        # While this holds, Cancel lets the library wind up and return what it has.
        self.winds_up = False
        self.doing, self.progress, self.asked_at = "Working", "", time.monotonic()

    def send(self, show: Callable[..., None], *arguments: Any) -> None:
        """Call `show` on the page's thread, unless a newer job has been asked for by then."""
        self._post(lambda: None if self.superseded.is_set() else show(*arguments))

    def stop(self) -> bool:
        """Serve as the library's `stop`."""
        if self.superseded.is_set():
            raise Stopped
        return self.cancelled

    def check(self) -> None:
        """End the job here if it is no longer wanted."""
        if self.stop() and not self.winds_up:
            raise Stopped

    def begin(self, doing: str, *, winds_up: bool = False) -> None:
        """Go on to the next stage, if the job is still wanted."""
        self.winds_up = False
        self.check()
        self.doing, self.progress, self.winds_up = doing, "", winds_up

    def pause(self, seconds: float) -> None:
        """Wait a moment, unless a newer job comes."""
        self.superseded.wait(seconds)
        self.check()

    def listen(self, stage: str, fraction: float) -> None:
        """Serve as the listener for progress."""
        if stage == COMPILING:
            # An exception here would pass through the compiler.
            self.progress = stage if fraction < 1 else ""
            return
        self.progress = f"{stage}, {max(fraction, 0):.0%}" if fraction < 1 else ""
        self.check()


class Worker:
    """Does the latest job that it was given. It has a thread only while there is work.

    `post` runs a function on the page's thread. There, `on_busy` gets a line about a slow job, and
    an empty one when that has ended, and `on_error` gets the reason why a job failed.
    """

    def __init__(
        self, post: Post, on_busy: Callable[[str], None], on_error: Callable[[str], None]
    ) -> None:
        self._post, self._on_busy, self._on_error = post, on_busy, on_error
        self._lock, self._idle = threading.Lock(), threading.Event()
        self._idle.set()
        self._latest: Job | None = None

    def submit(self, work: Callable[[Job], None]) -> None:
        """Start `work` as soon as the running job has noticed that it is superseded."""
        with self._lock:
            if self._latest is not None:
                self._latest.superseded.set()
            self._latest = Job(work, self._post)
            if self._idle.is_set():
                self._idle = threading.Event()
                for target in (self._run, self._tick):
                    threading.Thread(target=target, args=(self._idle,), daemon=True).start()

    def cancel(self) -> None:
        """Ask the job to end, and to show what it has."""
        if self._latest is not None:
            self._latest.cancelled = True

    def drop(self) -> None:
        """End the job, and show nothing more of it."""
        if self._latest is not None:
            self._latest.superseded.set()

    @property
    def is_working(self) -> bool:
        """Whether there is a job that has not ended, and is still wanted."""
        job = self._latest
        return not (job is None or job.has_ended or job.cancelled or job.superseded.is_set())

    def wait(self, seconds: float) -> bool:
        """Return whether all work ended within `seconds`."""
        return self._idle.wait(seconds)

    def _run(self, idle: threading.Event) -> None:
        job = None
        while True:
            with self._lock:
                if job is self._latest or self._latest is None:
                    idle.set()
                    return
                job = self._latest
            failure = ""
            try:
                with suppress(Stopped), watch_progress(job.listen):
                    job.check()
                    job.work(job)
            except SoftdeepError as error:
                failure = on_page(error)
            except Exception as error:
                logging.getLogger(__name__).exception("the explorer's job failed")
                failure = f"this failed unexpectedly: {error!r}"
            job.has_ended = True
            if failure:
                job.send(self._on_error, failure)

    def _tick(self, idle: threading.Event) -> None:
        was_slow = False
        while not idle.wait(_TICK_SECONDS):
            was_slow = True
            self._post(self._show_busy)
        if was_slow:
            self._post(self._show_busy)

    def _show_busy(self) -> None:
        job = self._latest
        # During a drag the worker never rests, though no job of it is slow.
        if job is None or self._idle.is_set() or time.monotonic() < job.asked_at + _TICK_SECONDS:
            self._on_busy("")
        else:
            doing = "Stopping" if job.cancelled else job.doing
            self._on_busy(f"{doing}: {job.progress}" if job.progress else f"{doing}…")
