"""What the two machine formats share: the version, block names, and numbers as text."""

import re
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.machines.layers import Pair
from softdeep.regions.scalars import MAX_DIGITS, Exact, format_number, shown

FORMAT = 1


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
