"""When a count must stop."""

import math
import numbers
import time
from collections.abc import Callable

from softdeep.files import InputError, shown


def checked_seconds(time_limit: float | None) -> float | None:
    """Return a ``time_limit=`` argument, or refuse it."""
    if time_limit is None:
        return None
    if not (isinstance(time_limit, numbers.Real) and 0 <= float(time_limit) < math.inf):
        raise InputError(f"time_limit must be a number of seconds, got {shown(time_limit)}")
    return float(time_limit)


class OutOfTime(Exception):
    """Ends work that has nothing to show for a part of itself."""


class Budget:
    """A time limit, a request to stop, both or neither."""

    def __init__(
        self, seconds: float | None = None, stop: Callable[[], bool] | None = None
    ) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._stop = stop

    @property
    def limited(self) -> bool:
        """Whether the work ends by itself, so that even a hopeless job may start."""
        return self._deadline is not None

    def allows(self, seconds: float) -> bool:
        """Return whether there is time for a step of this length that cannot be interrupted."""
        return self._deadline is None or time.monotonic() + seconds < self._deadline

    @property
    def spent(self) -> bool:
        """Whether it is time to stop."""
        if self._deadline is not None and time.monotonic() >= self._deadline:
            return True
        return self._stop is not None and self._stop()

    def check(self) -> None:
        """Raise OutOfTime if it is time to stop."""
        if self.spent:
            raise OutOfTime
