"""Data files: IDX, MATLAB, NumPy and text tables, compressed or not. The content tells which."""

import io
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep import files
from softdeep.files import Array, InputError, Note, PathLike, Table, TableOptions, remedy, shown
from softdeep.learning.data.dataset import BINARIZE, SPLITS, number_rows

MAX_BYTES = 2_000_000_000

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_LABEL_NAMES = {"label", "labels", "class", "target"}
_SILHOUETTE_KEYS = {"train": "train_data", "valid": "val_data", "test": "test_data"}


@dataclass(frozen=True)
class Contents:
    """The tables of a file, before any binarization. A lone table is under ``"train"``."""

    splits: dict[str, Array]
    image_shape: tuple[int, int] | None = None
    pixel_order: str = "rows"
    notes: tuple[str, ...] = ()


def read_data(path: PathLike, *, may_be_grey: bool, table: Mapping[str, Any]) -> Contents:
    """Return what a data file holds; `table` has the options of `read_table`."""
    with files.reading(path) as file:
        data = b"".join(files.unpacked_blocks(file, MAX_BYTES))
        arrays = files.read_arrays(io.BytesIO(data))
        if arrays is None and not _is_idx(data):
            return _from_text(data, may_be_grey, table)
        if table:
            raise InputError("this is not a text table, so the options for tables do not apply")
        return _from_idx(data) if arrays is None else _from_named(arrays)


def holds_arrays(path: PathLike) -> bool:
    """Return whether a file begins as one of arrays. A pipe can be read but once, and is text."""
    if not os.path.isfile(path):
        return False
    with files.reading(path) as file:
        start = next(files.unpacked_blocks(file, files.MAX_TABLE_BYTES), b"")
    return _is_idx(start) or files.is_container(start[:128])


def _is_idx(start: bytes) -> bool:
    return len(start) >= 4 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES


def from_arrays(arrays: Mapping[str, Any]) -> Contents:
    """Return the splits as rows; each is a table, or a stack of images."""
    splits, shape = {}, None
    for split, array in arrays.items():
        if isinstance(array, np.ndarray) and array.ndim == 3:
            shape = array.shape[1], array.shape[2]
            array = array.reshape(len(array), math.prod(shape))
        splits[split] = number_rows(array, "the data" if len(arrays) == 1 else split)
    return Contents(splits, shape)


def _from_idx(data: bytes) -> Contents:
    start, dtype = 4 + 4 * data[3], np.dtype(_IDX_TYPES[data[2]])
    shape = [int.from_bytes(data[i : i + 4]) for i in range(4, start, 4)]
    if len(data) != start + math.prod(shape) * dtype.itemsize or 0 in shape:
        raise InputError(f"this IDX file is damaged: its length does not fit shape {shown(shape)}")
    if len(shape) not in (2, 3):
        raise InputError(f"this IDX file has shape {shown(shape)}; it may be labels, not images")
    return from_arrays({"train": np.frombuffer(data, dtype, offset=start).reshape(shape)})


def _from_named(arrays: dict[str, Array]) -> Contents:
    if "train_data" in arrays:
        keys = {split: key for split, key in _SILHOUETTE_KEYS.items() if key in arrays}
        splits = {split: number_rows(arrays[key], key) for split, key in keys.items()}
        return Contents(splits, _square(splits["train"]), "columns")
    batches = [a for key, a in arrays.items() if key.endswith("batchdata") and a.ndim == 3]
    if len(batches) == 1:
        # Salakhutdinov's layout is (row in batch, pixel, batch).
        size, width, count = batches[0].shape
        rows = number_rows(batches[0].transpose(2, 0, 1).reshape(count * size, width), "the data")
        return Contents({"train": rows}, _square(rows))
    if len(arrays) == 1:
        return from_arrays({"train": next(iter(arrays.values()))})
    if "train" in arrays and arrays.keys() <= set(SPLITS):
        return from_arrays(arrays)
    raise InputError(
        "expected one array, or train, valid and test, or train_data, val_data and test_data, or "
        f"one batchdata; this file has {shown(sorted(arrays))}"
    )


def _square(rows: Array) -> tuple[int, int] | None:
    return (side, side) if (side := _side(rows.shape[1])) else None


def _side(area: int) -> int | None:
    return side if (side := math.isqrt(area)) ** 2 == area else None


def _from_text(data: bytes, may_be_grey: bool, options: Mapping[str, Any]) -> Contents:
    def read(numbers: str) -> Table:
        pieces = files.text_pieces(io.BytesIO(data), MAX_BYTES)
        return files.table_in(pieces, TableOptions(numbers=numbers, **options))

    # Bits come first, so that a row typed as 0110 is never taken for a number.
    try:
        table = read("bits")
    except InputError as not_bits:
        try:
            table = read("floats")
        except InputError as not_numbers:
            raise (not_numbers if may_be_grey else not_bits) from None
        if not may_be_grey:
            labels = _label_note(table)
            cause = ". ".join([not_bits.cause, *(note.cause.capitalize() for note in labels)])
            ways = [way for note in labels for way in note.remedies]
            raise InputError(cause, *not_bits.remedies, *ways, BINARIZE) from None
    if not table.rows.size:
        raise InputError("this file holds no rows")
    return Contents({"train": table.rows}, notes=(*table.notes, *_label_note(table)))


def _label_note(table: Table) -> list[Note]:
    """Return a warning if the first or the last column looks like the rows' classes."""
    width = table.rows.shape[1]
    if width < 2:
        return []
    highest = table.rows.max(axis=0)
    ways = remedy("if it does, {} leaves it out", ("index", True)), remedy("if it does, delete it")
    for j, way_out in zip((0, width - 1), ways, strict=True):
        name = table.names[j].strip().lower() if len(table.names) == width else ""
        is_alone = width > 2 and np.flatnonzero(highest > 1).tolist() == [j]
        # As in the usual CSV copies of MNIST: a class from 0 to 9 beside a square of 8-bit grey.
        is_beside_image = _side(width - 1) and 1 < highest[j] < 100 < highest.max()
        if name in _LABEL_NAMES or is_alone or is_beside_image:
            return [Note(f"column {j + 1} may hold labels, and is read as data", way_out)]
    return []
