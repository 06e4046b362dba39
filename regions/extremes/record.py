"""The best machine of a search so far."""

import time
from collections.abc import Callable

from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.count import count_regions
from softdeep.regions.counting.results import RegionCount
from softdeep.regions.errors import TooLargeError
from softdeep.regions.extremes.wiring import Wiring
from softdeep.regions.machines.machine import Machine
from softdeep.regions.progress import watch_progress

# These are counted to the end even after time is up, so that a stopped search keeps what it found.
_QUICK_UNITS = 12


class Record:
    """The best machine that has been counted exactly, and the time that is left to beat it."""

    def __init__(
        self, wiring: Wiring, bound: int, seconds: float | None, stop: Callable[[], bool] | None
    ) -> None:
        self.wiring, self.machine, self.count = wiring, Machine(wiring.architecture.layers), 1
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
            with watch_progress(lambda stage, fraction: None):
                count = count_regions(machine, stop=stop)
        except TooLargeError:
            return None
        if not count.exact:
            return None
        if count.value + keep_ties > self.count:
            self.machine, self.count = machine, count.value
        return count
