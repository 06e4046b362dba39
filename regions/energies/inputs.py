"""The argument `v`: one visible point or a batch of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array, Numbers, to_array
from softdeep.regions.errors import InputError

_CHUNK_ENTRIES = 1 << 20


def checked_rows(values: Numbers, name: str) -> Array:
    """Like `to_array`, but a data set of small ints stays as it is, at an eighth of the size."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        return np.asarray(values, np.uint8 if values.dtype == bool else None)
    return to_array(values, name)


class Batch:
    """Checked rows of `width` numbers, which remember whether one row was given alone."""

    def __init__(self, values: Numbers, width: int, name: str = "v") -> None:
        array = checked_rows(values, name)
        if array.ndim == 0 and width == 1:
            array = array[None]
        if array.ndim not in (1, 2) or array.shape[-1] != width:
            raise InputError(
                f"{name} must have shape ({width},) or (batch, {width}), got {array.shape}"
            )
        self.single = array.ndim == 1
        self.rows = array[None] if self.single else array

    @property
    def exact(self) -> bool:
        """Whether the numbers were given as ints or Fractions."""
        return self.rows.dtype.kind != "f"

    def map(self, compute: Callable[[Array], Array], n_units: int) -> Any:
        """Apply `compute` to a bounded number of rows at a time, and join the results."""
        step = max(1, _CHUNK_ENTRIES // (n_units + self.rows.shape[1] + 1))
        starts = range(0, max(len(self.rows), 1), step)
        return np.concatenate([compute(self.rows[start : start + step]) for start in starts])

    def shaped(self, results: Array) -> Any:
        """Return one result a row or, if one row was given alone, its result alone."""
        if not self.single:
            return results
        return results.item(0) if results.ndim == 1 else results[0]
