"""Time the explorer's answer to an edited weight, and print a Markdown table.

    python benchmarks/redraw.py

The clock starts when Python gets the edit. It stops when the messages that carry the exact count,
the regions and F are ready for the browser, whose own drawing is not timed.
"""

import queue
import statistics
import time
from collections.abc import Callable
from typing import Any

from bokeh.document import Document
from bokeh.protocol import Protocol

from softdeep.figures.explorer.page.layout import Explorer
from softdeep.figures.explorer.work.edits import drawn
from softdeep.figures.explorer.work.session import Store
from softdeep.figures.explorer.work.state import PageState
from softdeep.files.tables.formatting import format_table

SHAPES = [("rbm", (2, 12)), ("dbm", (2, 6, 6)), ("sdbm", (2, 6, 6)), ("sdbm", (2, 4, 4, 4))]
SEEDS, EDITS = 5, 10


class Bench:
    """An explorer in a document of its own, with this thread as the page's."""

    def __init__(self, state: PageState) -> None:
        self._posted: queue.Queue[Callable[[], None]] = queue.Queue()
        self.explorer, document = Explorer(Store(state), self._posted.put), Document()
        document.add_root(self.explorer.layout.get_root(document))
        self._events: list[Any] = []
        document.on_change(lambda event: self._events.append(event))
        (self.canvas,) = self.explorer.canvases
        self.explorer.receive({"action": "address"})
        self._deliver()

    def edit(self, step: str) -> tuple[float, float]:
        """Return the seconds until the first full picture, and until the sharpest."""
        start = time.perf_counter()
        self.explorer.receive({"action": "step", "field": "1.0-0.0", "value": step})
        first, *_, last = self._deliver() * 2
        return first - start, last - start

    def _deliver(self) -> list[float]:
        """Apply and serialise all results, and return the time of each that had a new F."""
        times = []
        while not (self.explorer.session.wait(0) and self._posted.empty()):
            try:
                action = self._posted.get(timeout=0.01)
            except queue.Empty:
                continue
            before = self.canvas.shading.data
            action()
            for event in self._events:
                assert Protocol().create("PATCH-DOC", [event]).content_json
            self._events = []
            if self.canvas.shading.data is not before and self.canvas.shading.data["values"]:
                times.append(time.perf_counter())
        return times


def row(kind: str, layers: tuple[int, ...]) -> list[str]:
    """Return the figures for random machines of one architecture."""
    firsts, lasts, sizes = [], [], []
    for seed in range(SEEDS):
        bench = Bench(PageState(drawn(layers, seed), kind, "random"))
        for _ in range(EDITS):
            first, last = bench.edit("0.1")
            firsts.append(1000 * first)
            lasts.append(1000 * last)
            sizes.append(len(bench.canvas.sources["cells"].data["state"]))
    times = (
        statistics.median(firsts),
        statistics.quantiles(firsts, n=10)[-1],
        statistics.median(lasts),
    )
    return [f"{kind} {layers}", str(statistics.median_low(sizes)), *(f"{t:.0f}" for t in times)]


if __name__ == "__main__":
    head = [
        "Machine",
        "Regions in view",
        "Redraw, median ms",
        "90th percentile",
        "Sharp F, median ms",
    ]
    print(format_table(head, [row(*shape) for shape in SHAPES], "markdown"))
