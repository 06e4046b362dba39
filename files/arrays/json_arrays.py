"""Named arrays in JSON, as ``json.dump`` leaves them of ``{name: array.tolist()}``."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from softdeep.files.arrays.found import Arrays
from softdeep.files.arrays.limits import MAX_NESTING, SizeLimit
from softdeep.files.errors import InputError
from softdeep.files.scalars import Array, NumberReader, is_number
from softdeep.files.streams import read_text


def is_json(start: bytes) -> bool:
    """Return whether a file begins, in any encoding, as an object with a key."""
    return bool(re.match(rb'[\xef\xbb\xbf\xfe\xff\0\s]*+((//|```).*+\s*+)*+\{[\0\s]*"', start))


def read_json(file: BinaryIO, limit: SizeLimit) -> Arrays:
    """Return the arrays, exactly as written. Inner ones are named as in ``rbm.W`` or ``W[0]``."""
    arrays, number = Arrays(), NumberReader()
    try:
        # An object becomes a tuple of pairs, so that a repeated key is seen.
        document = json.loads(
            read_text(file),
            parse_int=str,
            parse_float=str,
            parse_constant=str,
            object_pairs_hook=tuple,
        )
    except json.JSONDecodeError as error:
        is_remark = error.doc[error.pos : error.pos + 1] in ("/", "`")
        way_out = "JSON has no comments and no fence around it" * is_remark
        raise InputError(f"this is not valid JSON: {error}", way_out) from None
    except RecursionError:
        raise InputError(f"JSON may be nested {MAX_NESTING} deep at most") from None
    for key, value in document:
        for name, cells in _tables(key, value, 0):
            limit.take_array(cells.shape, cells.dtype)
            arrays.put(name, _numbers(cells, name, number))
    return arrays


def _tables(name: str, value: Any, depth: int) -> Iterator[tuple[str, Array]]:
    """Yield each part that is rectangular."""
    if depth > MAX_NESTING:
        raise InputError(f"JSON may be nested {MAX_NESTING} deep at most")
    if isinstance(value, tuple):
        for key, inner in value:
            yield from _tables(f"{name}.{key}", inner, depth + 1)
    elif _shape(value, depth) is not None:
        yield name, np.array(value, dtype=object)
    else:
        for i, inner in enumerate(value):
            yield from _tables(f"{name}[{i}]", inner, depth + 1)


def _shape(value: Any, depth: int) -> tuple[int, ...] | None:
    if isinstance(value, tuple) or depth > MAX_NESTING:
        return None
    if not isinstance(value, list):
        return ()
    if list not in (kinds := set(map(type, value))):
        return None if tuple in kinds else (len(value),)
    first, *others = {_shape(inner, depth + 1) for inner in value}
    return None if first is None or others else (len(value), *first)


def _numbers(cells: Array, name: str, number: NumberReader) -> Array | str:
    # No number is written as "0110". Such text stays text, for those who read it as bits.
    is_words = cells.ndim == 1 and all(isinstance(c, str) and not c.strip("01") for c in cells)
    if is_words and len(set(map(len, cells))) == 1 and any(c[0] == "0" != c for c in cells if c):
        return cells.astype(str)
    known = {}
    for cell in dict.fromkeys(cells.flat):
        if not isinstance(cell, bool) and not (isinstance(cell, str) and is_number(cell)):
            is_gap = cell in (None, "NaN", "Infinity", "-Infinity")
            return "null, NaN or infinite in places" if is_gap else "text"
        known[cell] = int(cell) if isinstance(cell, bool) else number(cell, f"{name!r:.80}")
    is_small = all(type(x) is int and abs(x) < 2**63 for x in known.values())
    numbers = np.array([known[cell] for cell in cells.flat], np.int64 if is_small else object)
    return numbers.reshape(cells.shape)
