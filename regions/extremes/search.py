"""`search`: look for the machine of an architecture with the most regions."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf

import numpy as np

from softdeep import files
from softdeep.files import Array, InputError, Seed, TooLargeError, shown
from softdeep.regions.arrays import exactly, to_integers
from softdeep.regions.budget import Budget, checked_seconds
from softdeep.regions.counting import RegionCount, count_regions
from softdeep.regions.display import Tabulated
from softdeep.regions.extremes.bounds import LinkGraph, UpperBound, upper_bound
from softdeep.regions.extremes.fitting import Scores
from softdeep.regions.extremes.starts import constructions
from softdeep.regions.extremes.walk import to_draft, to_machine, walk
from softdeep.regions.machines import Architecture, Machine, check_architecture, check_machine

# These are counted to the end even after time is up, so that a stopped search keeps what it found.
_QUICK_UNITS = 12
# The walk scores every state at every winner's point, which is a table of up to so many entries.
MAX_WALKED_ENTRIES = 1 << 22
# The constructions have weights of about this many bits, and are counted state by state.
MAX_SEARCHED_UNITS = 200
_STEPS_IN_A_PART = 300
# A construction with so many regions is a better start than a random machine.
_FAR_FROM_RANDOM = 40
_UNITS_IN_A_PART = 9


class Incumbent:
    """The best machine that has been counted exactly, and the time that is left to beat it."""

    def __init__(
        self, graph: LinkGraph, bound: int, seconds: float | None, stop: Callable[[], bool] | None
    ) -> None:
        self.graph, self.machine, self.count = graph, Machine(graph.architecture.layers), 1
        self.bound, self._seconds, self._began = bound, seconds, time.monotonic()
        self._budget = Budget(seconds, stop)

    def is_out_of_time(self) -> bool:
        """Return whether time is up, or a stop was asked for."""
        return self._budget.spent

    @property
    def finished(self) -> bool:
        """Whether there is no point in going on, or no time."""
        return self.count >= self.bound or self.is_out_of_time()

    @property
    def used(self) -> float:
        """The share of the time limit that has passed."""
        return (time.monotonic() - self._began) / self._seconds if self._seconds else 0

    def offer(self, machine: Machine, *, keep_ties: bool = False) -> RegionCount | None:
        """Count a machine, and keep it if it is the best. Return None if it cannot be counted."""
        stop = None if machine.n_hidden <= _QUICK_UNITS else self.is_out_of_time
        try:
            with files.watch_progress(lambda stage, fraction: None):
                count = count_regions(machine, stop=stop)
        except TooLargeError:
            return None
        if not count.exact:
            return None
        if count.value + keep_ties > self.count:
            self.machine, self.count = machine, count.value
        return count


@dataclass(frozen=True)
class SearchResult(Tabulated):
    """The best machine found. The architecture's maximum lies between `count` and `upper_bound`.

    Attributes
    ----------
    count
        The machine's regions on Rⁿ, counted exactly.
    """

    architecture: Architecture
    machine: Machine
    count: int
    upper_bound: UpperBound
    _properties = ("optimal",)

    @property
    def optimal(self) -> bool:
        """Whether the count meets the bound, so that no machine of the architecture has more."""
        return self.count == self.upper_bound


def search(
    architecture: Architecture,
    *,
    rng: Seed = None,
    start: Machine | None = None,
    steps: int | None = None,
    time_limit: float | None = None,
    stop: Callable[[], bool] | None = None,
) -> SearchResult:
    """Look for the weights that give an architecture the most regions on Rⁿ.

    The known constructions are counted first. Then a random walk tries to make one more state win
    at each step. It ends early at `upper_bound`. Floats guide it, but every count is exact.

    Parameters
    ----------
    architecture
        The layers, and the links that may have a weight.
    rng
        A seed or a NumPy Generator.
    start
        A machine of the architecture to improve on. The result has at least as many regions.
    steps
        How many steps to take at most; with 0, only the constructions are tried. The default takes
        some tens of seconds, or all of `time_limit` if there is one. A seed gives the same result
        again on the same computer, unless time or `stop` ends the search.
    time_limit, stop
        As in `count_regions`. The best machine so far is returned.

    Returns
    -------
    SearchResult
        The best machine, its exact count, and the upper bound.

    Examples
    --------
    >>> found = search(Architecture((1, 2, 2), "sdbm"), rng=0)
    >>> found.count, found.optimal
    (10, True)
    """
    check_architecture(architecture)
    if (n_hidden := sum(architecture.layers[1:])) > MAX_SEARCHED_UNITS:
        raise TooLargeError(
            f"a search takes up to {MAX_SEARCHED_UNITS} hidden units, got {n_hidden:,}; "
            "upper_bound takes more"
        )
    graph, bound, random = (
        LinkGraph.of(architecture),
        upper_bound(architecture),
        files.generator(rng),
    )
    is_small = bound << n_hidden <= MAX_WALKED_ENTRIES
    if steps is not None:
        steps = files.whole_number(steps, "steps")
    elif time_limit is None:
        steps = int(np.clip((1 << 24) // (bound << n_hidden), 60, 3000))
    incumbent = Incumbent(graph, bound, checked_seconds(time_limit), stop)
    if start is not None:
        check_start(graph, start)
    _begin(incumbent, start)
    can_split = not is_small or (graph.n_visible > 1 and n_hidden > 7)
    if can_split and not incumbent.finished and steps != 0:
        incumbent.offer(_in_parts(incumbent, steps, random))
    if not incumbent.finished:
        with closing(
            _walking(incumbent, start, random) if is_small else climb(incumbent, random)
        ) as run:
            for done, _ in enumerate(islice(run, steps), start=1):
                if incumbent.finished:
                    break
                files.report_progress(
                    "searching", min(max(done / (steps or inf), incumbent.used), 0.99)
                )
    files.report_progress("searching", 1.0)
    if incumbent.count > bound:
        raise AssertionError(f"{incumbent.count} regions exceed the bound {bound}")
    return SearchResult(architecture, incumbent.machine, incumbent.count, bound)


def _begin(incumbent: Incumbent, start: Machine | None) -> None:
    if start is not None and incumbent.offer(start, keep_ties=True) is None:
        raise TooLargeError("start is too large to count exactly, or to count in time")
    for machine, promised in constructions(incumbent.graph):
        if (
            incumbent.count < min(promised, incumbent.bound)
            and incumbent.offer(machine) is None
            and not start
        ):
            # Going on would report, as the best found, far less than is known to be possible.
            raise TooLargeError(
                "the best known machine of this architecture is too large to count, or to count in "
                f"time; it may have {shown(min(promised, incumbent.bound))} regions"
            )


def check_start(graph: LinkGraph, start: Machine) -> None:
    """Refuse anything but a machine of the architecture."""
    check_machine(start)
    if start.layers != graph.architecture.layers:
        raise InputError(
            f"start has layers {start.layers}, but the architecture has {graph.architecture.layers}"
        )
    for pair, block in start.weights.items():
        if block[~graph.architecture.masks.get(pair, np.zeros(block.shape, bool))].any():
            raise InputError(f"start has weights in block {pair} that the architecture forbids")


def _in_parts(incumbent: Incumbent, steps: int | None, random: np.random.Generator) -> Machine:
    def solve(part: Architecture) -> Machine:
        with files.watch_progress(lambda stage, fraction: None):
            return search(part, rng=random, steps=share, stop=is_due).machine

    def is_due() -> bool:
        return incumbent.used > 0.5 or incumbent.is_out_of_time()

    share = _STEPS_IN_A_PART if steps is None else min(_STEPS_IN_A_PART, 5 * steps)
    return from_parts(incumbent.graph, solve)


def _walking(
    incumbent: Incumbent, start: Machine | None, random: np.random.Generator
) -> Generator[None, None, None]:
    if start is None and incumbent.count >= _FAR_FROM_RANDOM:
        start = incumbent.machine
    scores, counted = (
        Scores(incumbent.graph, incumbent.is_out_of_time),
        start and incumbent.offer(start),
    )
    best, seen = None, incumbent.count
    try:
        for draft in walk(scores, to_draft(scores, counted) if counted else None, random):
            if len(draft) > seen:
                best, seen = draft, len(draft)
            elif best is not None:
                # Rounding is slow, and so waits until a run of improvements has ended.
                incumbent.offer(to_machine(scores, best))
                best, seen = None, incumbent.count
            yield
    finally:
        if best is not None:
            incumbent.offer(to_machine(scores, best))


def from_parts(graph: LinkGraph, solve: Callable[[Architecture], Machine]) -> Machine:
    """Deal the hidden units into small parts with one visible unit each, and solve each alone.

    The counts of parts on different visible units multiply, and the others add.
    """
    d = graph.n_visible
    n_parts = min(graph.n_hidden, d * -(-graph.n_hidden // (d * _UNITS_IN_A_PART)))
    weights, biases = np.zeros(graph.linked.shape, object), np.zeros(len(graph.linked), object)
    solved: dict[Architecture, Machine] = {}
    for part in range(n_parts):
        units = np.append(part % d, np.arange(d + part, len(biases), n_parts))
        architecture = _among(graph, units)
        if architecture not in solved:
            solved[architecture] = solve(architecture)
        own_weights, own_biases = LinkGraph.of(architecture).arrays(solved[architecture])
        # Equal parts on one visible unit would share their breakpoints.
        shifted = own_biases * 101 + own_weights[:, 0] * (part // d)
        weights[np.ix_(units, units)], biases[units] = own_weights * 101, shifted
    return graph.machine(weights, biases)


def _among(graph: LinkGraph, units: Array) -> Architecture:
    layers = [units[graph.layer[units] == k] for k in np.unique(graph.layer[units])]
    masks = {
        (k, l): graph.linked[np.ix_(layers[k], layers[l])]
        for k in range(len(layers))
        for l in range(k)
    }
    return Architecture(map(len, layers), masks)


def climb(incumbent: Incumbent, random: np.random.Generator) -> Generator[None, None, None]:
    """Disturb the best machine's parameters, and keep whatever loses no region. Yield each step."""
    graph = incumbent.graph
    while True:
        table, _ = to_integers(exactly(np.column_stack(graph.arrays(incumbent.machine))))
        table = table * max(1, (1 << 30) // (abs(table).max() or 1))
        sizes = np.maximum(abs(table), (abs(table).max() >> int(random.integers(4, 24))) + 1000)
        noise = random.integers(-1000, 1001, table.shape) * (random.random(table.shape) < 0.3)
        table = table + sizes * noise // (1000 << int(random.integers(12)))
        if incumbent.offer(graph.machine(table[:, :-1], table[:, -1]), keep_ties=True) is None:
            return
        yield
