"""The limit on what the arrays of one file may take in memory."""

import math
from collections.abc import Sequence

import numpy as np

from softdeep.files.errors import TooLargeError
from softdeep.files.scalars import shown

MAX_BYTES = 4_000_000_000
MAX_NESTING = 20
MAX_PARTS = 2_000_000
# No deflated stream unpacks to more than so many times its size.
MAX_DEFLATION = 1032


class SizeLimit:
    """Adds up the sizes that a file claims, before anything of that size is made.

    `max_exact` limits the numbers that are not floats, for a caller that will hold them as objects.
    """

    def __init__(self, max_exact: int = MAX_BYTES) -> None:
        self._max_exact, self._exact, self._bytes, self._parts = max_exact, 0, 0, 0

    def take_array(self, shape: Sequence[int], dtype: np.dtype[np.generic]) -> None:
        """Count one more array, or refuse it. An empty one may not be absurdly long either."""
        count = math.prod(size or 1 for size in shape)
        self._exact += count * (dtype.kind != "f")
        self.take(count * dtype.itemsize)

    def take(self, n_bytes: int) -> None:
        """Count one more part of the file, or refuse it."""
        self._bytes, self._parts = self._bytes + n_bytes, self._parts + 1
        for total, limit, what in (
            (self._bytes, MAX_BYTES, "bytes"),
            (self._exact, self._max_exact, "exact numbers"),
            (self._parts, MAX_PARTS, "parts"),
        ):
            if total > limit:
                raise TooLargeError(
                    f"the arrays have {shown(total)} {what}; the limit is {limit:,}"
                )
