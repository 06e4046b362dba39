"""Sparse matrices in files, which are read as dense ones."""

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.containers.allowance import Allowance
from softdeep.regions.scalars import shown


def from_entries(shape: tuple[int, ...], rows: Array, columns: Array, values: Array) -> Array:
    """Return the matrix with these entries, of which repeated ones add up; or raise ValueError."""
    if len(shape) != 2 or not rows.shape == columns.shape == values.shape:
        raise ValueError("a sparse matrix does not fit its shape")
    for places, size in zip((rows, columns), shape, strict=True):
        if places.dtype.kind not in "iu" or ((places < 0) | (places >= size)).any():
            raise ValueError("a sparse matrix has an entry outside its shape")
    dense = np.zeros(shape, values.dtype)
    with np.errstate(all="ignore"):
        np.add.at(dense, (rows, columns), values)
    return dense


def expanded(starts: Array, size: int, n_entries: int) -> Array:
    """Return the line that each entry is on, from where each of `size` lines starts."""
    if starts.dtype.kind not in "iu" or starts.shape != (size + 1,):
        raise ValueError("a sparse matrix does not fit its shape")
    if starts[0] or starts[-1] > n_entries or (starts[1:] < starts[:-1]).any():
        raise ValueError("a sparse matrix does not fit its entries")
    return np.repeat(np.arange(size), np.diff(starts).astype(np.int64))


def is_from_scipy(names: set[str]) -> bool:
    """Return whether the arrays of an .npz file are those that `scipy.sparse.save_npz` writes."""
    return names >= {"format", "shape", "data"}


def from_scipy(arrays: dict[str, Array], allowance: Allowance) -> Array:
    """Return the matrix that SciPy saved as `arrays`, or raise ValueError or KeyError."""
    layout, values = arrays["format"].astype(str).item(), arrays["data"]
    if layout not in ("csr", "csc", "coo"):
        raise InputError(f"this sparse matrix is in the format {shown(layout)}; save its tocsr()")
    if arrays["shape"].dtype.kind not in "iu" or values.dtype.kind not in "biuf":
        raise ValueError("a sparse matrix does not hold numbers")
    n_rows, n_columns = shape = tuple(arrays["shape"].tolist())
    allowance.take_array(shape, values.dtype)
    if layout == "coo":
        rows, columns = arrays["coords"] if "coords" in arrays else (arrays["row"], arrays["col"])
    elif layout == "csr":
        rows, columns = expanded(arrays["indptr"], n_rows, len(values)), arrays["indices"]
    else:
        rows, columns = arrays["indices"], expanded(arrays["indptr"], n_columns, len(values))
    return from_entries(shape, rows, columns, values)
