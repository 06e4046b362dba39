"""What the machine formats share: the version, block names, and numbers as text."""

import re
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.machines.layers import MAX_HIDDEN_LAYERS, Pair
from softdeep.regions.scalars import MAX_DIGITS, Exact, NumberReader, format_number, shown

FORMAT = 1
# A file in another program's layout has these beside its arrays: the format, and 1 for ±1 units.
VERSION_MARK, SPIN_MARK = MARKS = "softdeep_format", "softdeep_spins"


def check_format(version: object) -> None:
    """Refuse a format version that this release cannot read."""
    if type(version) is int and version > FORMAT:
        raise InputError(f"format {shown(version)} is newer than this softdeep reads; upgrade it")
    if type(version) is not int or version != FORMAT:
        raise InputError(f'"format" must be {FORMAT}, got {shown(version)}')


def named_blocks(blocks: dict[str, Any]) -> dict[Pair, Any]:
    """Return blocks under their pairs of layers, from names such as ``"1,0"``."""
    named = {}
    for name, block in blocks.items():
        match = re.fullmatch(r"\s*(\d{1,9})\s*,\s*(\d{1,9})\s*", name)
        if match is None:
            raise InputError(f'a block is named by two layers, such as "1,0", got {shown(name)}')
        pair = int(match[1]), int(match[2])
        if pair in named:
            raise InputError(f"block {pair} is given twice")
        named[pair] = block
    return named


def as_text(number: Exact) -> str:
    """Return an exact number as text that can be read back."""
    text = format_number(number)
    if len(text) > MAX_DIGITS:
        raise TooLargeError(
            f"a number of {len(text):,} characters cannot be saved; files take {MAX_DIGITS:,}"
        )
    return text


def as_texts(array: Array) -> Array:
    """Return an exact array as an array of such text."""
    return np.array([as_text(number) for number in array.flat]).reshape(array.shape)


def from_texts(array: Array, name: str, reader: NumberReader) -> Array:
    """Return an array of text as exact numbers, and any other array as it is."""
    if array.dtype.kind != "U":
        return array
    numbers = np.empty(array.shape, dtype=object)
    for index, text in np.ndenumerate(array):
        numbers[index] = reader(str(text), name + "".join(f"[{i}]" for i in index))
    return numbers


def whole_numbers(array: Array, name: str) -> list[Any]:
    """Return a few sizes or marks as a list, also where a program has made floats of them."""
    if array.size > MAX_HIDDEN_LAYERS + 1:
        raise TooLargeError(f"{name!r} has {array.size:,} numbers, which is far too many")
    return [int(x) if type(x) is float and x.is_integer() else x for x in array.ravel().tolist()]
