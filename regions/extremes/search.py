"""`search`: look for the machine of an architecture with the most regions."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf

import numpy as np

from softdeep.regions.counting.core.budget import checked_seconds
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.extremes.bounds import UpperBound, upper_bound
from softdeep.regions.extremes.climbing import climb, from_parts
from softdeep.regions.extremes.drafts import to_draft, to_machine
from softdeep.regions.extremes.fitting import Scores
from softdeep.regions.extremes.record import Record
from softdeep.regions.extremes.starts import constructions
from softdeep.regions.extremes.walk import walk
from softdeep.regions.extremes.wiring import Wiring
from softdeep.regions.machines.architecture import Architecture, check_architecture
from softdeep.regions.machines.machine import Machine, check_machine
from softdeep.regions.progress import report_progress, watch_progress
from softdeep.regions.scalars import Seed, generator, shown, whole_number

# The walk scores every state at every winner's point, which is a table of up to so many entries.
MAX_WALKED_ENTRIES = 1 << 22
# The constructions have weights of about this many bits, and are counted state by state.
MAX_SEARCHED_UNITS = 200
_STEPS_IN_A_PART = 300
# A construction with so many regions is a better start than a random machine.
_FAR_FROM_RANDOM = 40


@dataclass(frozen=True)
class SearchResult:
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

    @property
    def optimal(self) -> bool:
        """Whether the count meets the bound, so that no machine of the architecture has more."""
        return self.count == self.upper_bound

    def _repr_html_(self) -> str:
        from softdeep.regions.display import result_html

        return result_html(self, "optimal")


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
    start
        A machine of the architecture to improve on. The result has at least as many regions.
    steps
        How many steps to take at most; with 0, only the constructions are tried. The default takes
        some tens of seconds, or all of `time_limit` if there is one. A seed gives the same result
        again on the same computer, unless time or `stop` ends the search.
    time_limit, stop
        As in `count_regions`. The best machine so far is returned.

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
    wiring, bound, random = Wiring.of(architecture), upper_bound(architecture), generator(rng)
    is_small = bound << n_hidden <= MAX_WALKED_ENTRIES
    if steps is not None:
        steps = whole_number(steps, "steps")
    elif time_limit is None:
        steps = int(np.clip((1 << 24) // (bound << n_hidden), 60, 3000))
    record = Record(wiring, bound, checked_seconds(time_limit), stop)
    if start is not None:
        _check_start(wiring, start)
    _begin(record, start)
    can_split = not is_small or (wiring.n_visible > 1 and n_hidden > 7)
    if can_split and not record.finished and steps != 0:
        record.offer(_in_parts(record, steps, random))
    if not record.finished:
        with closing(_walking(record, start, random) if is_small else climb(record, random)) as run:
            for done, _ in enumerate(islice(run, steps), start=1):
                if record.finished:
                    break
                report_progress("searching", min(max(done / (steps or inf), record.used), 0.99))
    report_progress("searching", 1.0)
    if record.count > bound:
        raise AssertionError(f"{record.count} regions exceed the bound {bound}")
    return SearchResult(architecture, record.machine, record.count, bound)


def _begin(record: Record, start: Machine | None) -> None:
    if start is not None and record.offer(start, keep_ties=True) is None:
        raise TooLargeError("start is too large to count exactly, or to count in time")
    for machine, promised in constructions(record.wiring):
        if (
            record.count < min(promised, record.bound)
            and record.offer(machine) is None
            and not start
        ):
            # Going on would report, as the best found, far less than is known to be possible.
            raise TooLargeError(
                "the best known machine of this architecture is too large to count, or to count in "
                f"time; it may have {shown(min(promised, record.bound))} regions"
            )


def _check_start(wiring: Wiring, start: Machine) -> None:
    check_machine(start)
    if start.layers != wiring.architecture.layers:
        raise InputError(
            f"start has layers {start.layers}, but the search is of {wiring.architecture.layers}"
        )
    for pair, block in start.weights.items():
        if block[~wiring.architecture.masks.get(pair, np.zeros(block.shape, bool))].any():
            raise InputError(f"start has weights in block {pair} that the architecture forbids")


def _in_parts(record: Record, steps: int | None, random: np.random.Generator) -> Machine:
    def solve(part: Architecture) -> Machine:
        with watch_progress(lambda stage, fraction: None):
            return search(part, rng=random, steps=share, stop=is_due).machine

    def is_due() -> bool:
        return record.used > 0.5 or record.is_out_of_time()

    share = _STEPS_IN_A_PART if steps is None else min(_STEPS_IN_A_PART, 5 * steps)
    return from_parts(record.wiring, solve)


def _walking(
    record: Record, start: Machine | None, random: np.random.Generator
) -> Generator[None, None, None]:
    if start is None and record.count >= _FAR_FROM_RANDOM:
        start = record.machine
    scores, counted = Scores(record.wiring, record.is_out_of_time), start and record.offer(start)
    best, seen = None, record.count
    try:
        for draft in walk(scores, to_draft(scores, counted) if counted else None, random):
            if len(draft) > seen:
                best, seen = draft, len(draft)
            elif best is not None:
                # Rounding is slow, and so waits until a run of improvements has ended.
                record.offer(to_machine(scores, best))
                best, seen = None, record.count
            yield
    finally:
        if best is not None:
            record.offer(to_machine(scores, best))
