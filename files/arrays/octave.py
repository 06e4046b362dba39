"""The text that Octave's `save` writes by default, even into a file named .mat.

Its structure is all in comments, so read as a table it would give other numbers without an error.
"""

import math
import re
import warnings
from typing import BinaryIO

import numpy as np

from softdeep.files.arrays.found import Arrays
from softdeep.files.arrays.limits import SizeLimit
from softdeep.files.arrays.npz import densely
from softdeep.files.errors import InputError
from softdeep.files.scalars import Array, shown
from softdeep.files.streams import read_text

_NUMBERS = re.compile(
    r"(?:global )?(?P<sparse>sparse )?(?P<kind>float|bool|u?int(?:8|16|32|64))? ?"
    r"(?P<diagonal>diagonal )?(?:matrix|scalar|(?<=bool))"
)
_NO_NUMBERS = re.compile(r"string|null_|complex")
_FIELD = re.compile(r"# (type|rows|columns|nnz|ndims): (.*)\n")
_TYPES = {None: "float64", "float": "float32", "bool": "uint8"}


def is_octave(start: bytes) -> bool:
    """Return whether a file that begins so is Octave's text."""
    return bool(re.match(rb"# Created by Octave|# name: .*\n# type: ", start))


def read_octave(file: BinaryIO, limit: SizeLimit) -> Arrays:
    """Return the real scalars and matrices, dense or sparse. Strings are skipped."""
    arrays = Arrays(is_matlab=True)
    for variable in re.split(r"^# name: ", read_text(file), flags=re.MULTILINE)[1:]:
        limit.take(0)
        line, _, text = variable.partition("\n")
        name = line.strip()
        fields, at = {}, 0
        while field := _FIELD.match(text, at):
            fields[field[1]], at = field[2].strip(), field.end()
        if _NO_NUMBERS.search(kind := fields.get("type", "")):
            arrays.put(name, "text" if "string" in kind else "no real numbers")
            continue
        if not (match := _NUMBERS.fullmatch(kind)):
            raise InputError(
                f"{shown(name)} has Octave's type {shown(kind)}, which is not read from its text "
                "format",
                "save it with -v7",
            )
        try:
            arrays.put(name, _array(match, fields, text[at:], limit))
        except InputError:
            raise
        except (ValueError, OverflowError, DeprecationWarning) as error:
            raise InputError(f"the variable {shown(name)} is damaged ({error!s:.200})") from None
    return arrays


def _array(match: re.Match[str], fields: dict[str, str], text: str, limit: SizeLimit) -> Array:
    dtype = np.dtype(_TYPES.get(match["kind"]) or match["kind"])
    sizes = [fields.get("rows", "1"), fields.get("columns", "1")]
    if "ndims" in fields:
        line, _, text = text.partition("\n")
        sizes = line.split(maxsplit=32)
    shape = tuple(map(int, sizes))
    if min(shape, default=-1) < 0:
        raise ValueError(f"it has the shape {shown(shape)}")
    limit.take_array(shape, dtype)
    if match["sparse"]:
        entries = _numbers(text, np.dtype(float), 3 * int(fields.get("nnz", "")))
        places = entries.reshape(-1, 3)[:, :2] - 1
        if not np.isfinite(places).all() or (places % 1 + (abs(places) > 2**53)).any():
            raise ValueError("an entry's place is no whole number")
        triples = entries[2::3], tuple(places.T.astype(np.int64))
        return densely(lambda sparse: sparse.coo_array(triples, shape))
    if match["diagonal"]:
        matrix = np.zeros(shape, dtype)
        np.fill_diagonal(matrix, _numbers(text, dtype, min(shape)))
        return matrix
    # With rows and columns it is written as it looks, and otherwise down the columns.
    numbers = _numbers(text, dtype, math.prod(shape))
    return numbers.reshape(shape, order="F" if "ndims" in fields else "C")


def _numbers(text: str, dtype: np.dtype[np.generic], count: int) -> Array:
    text = re.sub(r"#.*", "", text).replace("NA", "nan").strip()
    is_narrow = dtype.kind in "iu" and dtype.itemsize < 8
    with warnings.catch_warnings():
        # Some releases of NumPy only warn of text that is no number.
        warnings.simplefilter("error", DeprecationWarning)
        numbers = np.fromstring(text, np.int64 if is_narrow else dtype, sep=" ")
    if len(numbers) != count:
        raise ValueError(f"it has {len(numbers):,} numbers, and should have {shown(count)}")
    if is_narrow and (numbers.astype(dtype) != numbers).any():
        raise ValueError(f"a number does not fit {dtype}")
    return numbers.astype(dtype, copy=False)
