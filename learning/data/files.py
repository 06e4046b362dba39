"""Data files: IDX, MATLAB, NumPy and text tables, gzipped or not. The content tells which."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from softdeep.learning.data.dataset import number_rows
from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.formats.files import PathLike, read_text, reading
from softdeep.regions.formats.table import parse_table
from softdeep.regions.scalars import shown

MAX_BYTES = 2_000_000_000

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_SILHOUETTE_KEYS = {"train": "train_data", "valid": "val_data", "test": "test_data"}


@dataclass(frozen=True)
class Contents:
    """The tables of a file, before any binarization. A lone table is under ``"train"``."""

    splits: dict[str, Array]
    image_shape: tuple[int, int] | None = None
    pixel_order: str = "rows"
    notes: tuple[str, ...] = ()


def read_data(path: PathLike) -> Contents:
    """Return what a data file holds."""
    with reading(path) as file:
        data = _whole(file)
        if data.startswith(b"\x1f\x8b"):
            try:
                data = _whole(gzip.GzipFile(fileobj=io.BytesIO(data)))
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"this .gz file is damaged ({error})") from None
        return _reader(data)(data)


def _whole(file: BinaryIO | gzip.GzipFile) -> bytes:
    data = bytearray()
    while chunk := file.read(1 << 24):
        data += chunk
        if len(data) > MAX_BYTES:
            raise TooLargeError(f"a data file may have {MAX_BYTES:,} bytes at most")
    return bytes(data)


def _reader(data: bytes) -> Callable[[bytes], Contents]:
    if data.startswith(b"PK\x03\x04"):
        raise InputError(
            "this is an archive (.npz, .xlsx or .zip); save the rows as .npy or as a text table"
        )
    if data.startswith(b"\x93NUMPY"):
        return _from_npy
    if data.startswith(b"MATLAB ") and b"MAT-file" in data[:32]:
        return _from_mat
    is_idx = len(data) >= 4 and data[:2] == b"\0\0" and data[2] in _IDX_TYPES
    return _from_idx if is_idx else _from_text


def from_array(array: Any) -> Contents:
    """Return a table, or a stack of images, as rows."""
    if getattr(array, "ndim", 2) != 3:
        return Contents({"train": number_rows(array, "the data")})
    n_rows, height, width = array.shape
    rows = number_rows(array.reshape(n_rows, height * width), "the data")
    return Contents({"train": rows}, (height, width))


def _from_idx(data: bytes) -> Contents:
    start, dtype = 4 + 4 * data[3], np.dtype(_IDX_TYPES[data[2]])
    shape = [int.from_bytes(data[i : i + 4]) for i in range(4, start, 4)]
    if len(data) != start + math.prod(shape) * dtype.itemsize:
        raise InputError(f"this IDX file is damaged: its length does not fit shape {shown(shape)}")
    if len(shape) not in (2, 3):
        raise InputError(f"this IDX file has shape {shown(shape)}; it may be labels, not images")
    return from_array(np.frombuffer(data, dtype, offset=start).reshape(shape))


def _from_npy(data: bytes) -> Contents:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header raises errors of many kinds.
        raise InputError(f"this .npy file is damaged, or holds objects ({error})") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"this .npy file holds {array.dtype}, and not real numbers")
    return from_array(array)


def _from_mat(data: bytes) -> Contents:
    from scipy.io import loadmat  # Slow to import, and needed only here.

    try:
        arrays = {k: a for k, a in loadmat(io.BytesIO(data)).items() if not k.startswith("__")}
    except NotImplementedError:
        raise InputError("this is a version 7.3 .mat file; save it with -v7") from None
    except Exception as error:  # SciPy's reader raises errors of many kinds.
        raise InputError(f"this .mat file is damaged ({error})") from None
    if "train_data" in arrays:
        keys = {split: key for split, key in _SILHOUETTE_KEYS.items() if key in arrays}
        splits = {split: number_rows(arrays[key], key) for split, key in keys.items()}
        return Contents(splits, _square(splits["train"]), "columns")
    batches = [a for key, a in arrays.items() if key.endswith("batchdata") and a.ndim == 3]
    if len(batches) == 1:
        # Salakhutdinov's layout is (row in batch, pixel, batch).
        rows = number_rows(np.concatenate(batches[0].transpose(2, 0, 1)), "the batches")
        return Contents({"train": rows}, _square(rows))
    if len(arrays) == 1 and next(iter(arrays.values())).ndim == 2:
        return from_array(*arrays.values())
    raise InputError(
        "expected train_data (with val_data and test_data), one batchdata, or a single table; "
        f"this .mat file has {shown(sorted(arrays))}"
    )


def _square(rows: Array) -> tuple[int, int] | None:
    side = math.isqrt(rows.shape[1])
    return (side, side) if side * side == rows.shape[1] else None


def _from_text(data: bytes) -> Contents:
    if (bits := plain_bits(data)) is not None:
        return Contents({"train": bits})
    table = parse_table(read_text(io.BytesIO(data)))
    if not table.rows.size:
        raise InputError("this file holds no rows")
    return Contents({"train": table.rows}, notes=table.notes)


def plain_bits(data: bytes) -> Array | None:
    """Return a table of bare 0s and 1s, all lines laid out alike, at NumPy's speed; else None."""
    first = re.match(rb"[01](?:([ ,\t])[01](?:\1[01])*+)? ?\r?\n", data)
    if first is None or len(data) % first.end():
        return None
    lines = np.frombuffer(data, np.uint8).reshape(-1, first.end())
    is_cell = lines[0] | 1 == ord("1")
    # The characters 0 and 1 differ only in their last bit.
    if not ((lines | is_cell) == (lines[0] | is_cell)).all():
        return None
    bits: Array = lines[:, is_cell] & 1
    return bits
