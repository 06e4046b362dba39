"""Toy distributions whose best possible likelihood is known."""

import re

import numpy as np

from softdeep.files import Array, InputError, shown
from softdeep.learning.data.dataset import SPLITS, Dataset

_ROWS = 2000
_MAX_BITS = 10_000
_EXAMPLES = {
    "bars-and-stripes": "bars-and-stripes:4, with a side of 1 to 100",
    "shifting-bar": f"shifting-bar:9,3, with a length up to {_MAX_BITS:,} and a shorter bar",
    "parity": f"parity:5, with 2 to {_MAX_BITS:,} bits",
}
NAMES = tuple(_EXAMPLES)


def _bars_and_stripes(rng: np.random.Generator, side: int = 4) -> Array:
    """Each line of a square is on or off by a fair coin, and another coin turns the square."""
    stripes = np.repeat(rng.integers(2, size=(_ROWS, side, 1), dtype=np.uint8), side, axis=2)
    turned = rng.integers(2, size=(_ROWS, 1, 1), dtype=np.uint8)
    return np.where(turned, stripes.transpose(0, 2, 1), stripes)


def _shifting_bar(rng: np.random.Generator, length: int = 9, bar: int = 1) -> Array:
    """A run of `bar` ones at a uniform place on a ring."""
    rows: Array = (np.arange(length) - rng.integers(length, size=(_ROWS, 1))) % length < bar
    return rows


def _parity(rng: np.random.Generator, n_bits: int = 5) -> Array:
    """Uniform over the rows with an even number of ones."""
    free = rng.integers(2, size=(_ROWS, n_bits - 1), dtype=np.uint8)
    return np.column_stack([free, np.bitwise_xor.reduce(free, axis=1)])


def generate(spec: str) -> Dataset:
    """Return three independent samples of a toy distribution, the same ones every time."""
    name, colon, options = spec.partition(":")
    is_list = re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})?", options)
    sizes = [int(size) for size in options.split(",")] if is_list else []
    rngs = [np.random.default_rng(index) for index in range(len(SPLITS))]
    match name, sizes:
        case _ if colon and not sizes:
            pass
        case "bars-and-stripes", [] | [_] if all(1 <= side <= 100 for side in sizes):
            images = [_bars_and_stripes(rng, *sizes) for rng in rngs]
            train, valid, test = (split.reshape(_ROWS, -1) for split in images)
            return Dataset(spec, train, valid, test, image_shape=images[0].shape[1:])
        case "shifting-bar", _ if not sizes or 0 < [*sizes, 1][1] < sizes[0] <= _MAX_BITS:
            train, valid, test = (_shifting_bar(rng, *sizes) for rng in rngs)
            return Dataset(spec, train, valid, test)
        case "parity", [] | [_] if all(2 <= n_bits <= _MAX_BITS for n_bits in sizes):
            train, valid, test = (_parity(rng, *sizes) for rng in rngs)
            return Dataset(spec, train, valid, test)
    raise InputError(f"{shown(spec)} is not a data set", f"write it like {_EXAMPLES[name]}")
