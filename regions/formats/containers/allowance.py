"""The limit on what the arrays of one file may take in memory."""

from softdeep.regions.errors import TooLargeError
from softdeep.regions.scalars import shown

MAX_BYTES = 4_000_000_000
MAX_ARRAYS = 1_000_000
# No deflated stream unpacks to more than so many times its size.
MAX_DEFLATION = 1032


class Allowance:
    """Adds up the sizes that a file claims, before anything of that size is made."""

    def __init__(self, max_numbers: int = MAX_BYTES) -> None:
        self._max_numbers, self._numbers, self._bytes, self._arrays = max_numbers, 0, 0, 0

    def take(self, n_numbers: int, n_bytes: int) -> None:
        """Count one more array, or refuse it."""
        self._numbers, self._bytes = self._numbers + n_numbers, self._bytes + n_bytes
        self._arrays += 1
        for total, limit, what in (
            (self._bytes, MAX_BYTES, "bytes"),
            (self._numbers, self._max_numbers, "numbers"),
            (self._arrays, MAX_ARRAYS, "parts"),
        ):
            if total > limit:
                raise TooLargeError(
                    f"the arrays have {shown(total)} {what}; the limit is {limit:,}"
                )
