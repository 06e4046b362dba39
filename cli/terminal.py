"""What the commands print: results to standard output, progress and notes to standard error."""

import json
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seed for sampling."
)


def printable(text: str) -> str:
    """Return `text` with control characters spelled out, so that a terminal cannot act on them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def note(text: str) -> None:
    """Print a remark beside the result."""
    click.echo(f"note: {printable(text)}", err=True)


def print_json(document: Mapping[str, Any]) -> None:
    """Print a result for programs."""
    click.echo(json.dumps(document, allow_nan=False))


def print_table(rows: Iterable[Iterable[str]], indent: str = "") -> None:
    """Print rows in aligned columns."""
    table = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo((indent + "  ".join(cells)).rstrip())


class _Display:
    """A bar on a terminal, and an occasional line in a log. Quick work shows nothing."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._bar: Any = None
        self._stages: dict[str, float] = {}
        self._due = time.monotonic() + (0.5 if self._on_terminal else 2.0)

    def __call__(self, stage: str, fraction: float) -> None:
        from softdeep.regions.progress import COMPILING

        now = time.monotonic()
        if fraction >= 1:
            self._stages.pop(stage, None)
            return
        self._stages[stage] = fraction
        if stage == COMPILING:
            # There is no further word until it is done, so it is shown even if it is not yet due.
            if self._on_terminal:
                self._draw(stage, fraction)
        elif now >= self._due:
            self._due = now + (0.1 if self._on_terminal else 5.0)
            # The longest-running stage says most about the time that is left.
            self._draw(*next(iter(self._stages.items())))

    def _draw(self, stage: str, fraction: float) -> None:
        if not self._on_terminal:
            click.echo(f"{stage}: {int(100 * fraction)}%", err=True)
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
            self._bar = tqdm(total=1.0, bar_format=layout, leave=False, dynamic_ncols=True)
        self._bar.n = max(fraction, 0)
        self._bar.set_description_str(stage)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress of whatever runs inside the block."""
    from softdeep.regions import watch_progress

    display = _Display()
    try:
        with watch_progress(display):
            yield
    finally:
        display.close()


@contextmanager
def catching_ctrl_c() -> Iterator[threading.Event]:
    """Let the first Ctrl-C ask the count to wind up; a second one ends it at once."""
    pressed = threading.Event()

    def handle(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
