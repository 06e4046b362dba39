"""Checks on layer sizes and on the pairs of layers that name weight blocks."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.scalars import shown, whole_number

Pair = tuple[int, int]

MAX_HIDDEN_LAYERS = 1_000
MAX_UNITS = 1_000_000
MAX_WEIGHTS = 200_000_000


def checked_layers(layers: Iterable[int]) -> tuple[int, ...]:
    """Return layer sizes as a tuple of positive ints, or refuse them."""
    if isinstance(layers, str) or not isinstance(layers, Iterable):
        raise InputError(f"layers must be a list of sizes such as (2, 3, 3), got {shown(layers)}")
    sizes = tuple(whole_number(size, f"layers[{k}]", least=1) for k, size in enumerate(layers))
    if not sizes:
        raise InputError("layers is empty; it needs at least the size of the visible layer")
    check_depth(len(sizes) - 1)
    if sum(sizes) > MAX_UNITS:
        raise TooLargeError(f"a machine may have {MAX_UNITS:,} units, got {shown(sum(sizes))}")
    return sizes


def check_depth(depth: int) -> None:
    """Refuse a number of hidden layers whose blocks, one for each pair, would fill the memory."""
    if depth > MAX_HIDDEN_LAYERS:
        raise TooLargeError(
            f"a machine may have {MAX_HIDDEN_LAYERS:,} hidden layers, got {shown(depth)}"
        )


def check_weight_count(layers: tuple[int, ...], pairs: Iterable[Pair]) -> None:
    """Refuse to build blocks that would fill the memory."""
    total = sum(layers[k] * layers[l] for k, l in pairs)
    if total > MAX_WEIGHTS:
        raise TooLargeError(f"these layers need {total:,} weights; the limit is {MAX_WEIGHTS:,}")


def checked_pair(key: object, layers: tuple[int, ...]) -> Pair:
    """Return the name (k, l) of a weight block, or refuse it."""
    if not isinstance(key, tuple | list) or len(key) != 2:
        raise InputError(f"a block is named by two layers, such as (1, 0), got {shown(key)}")
    k, l = key
    if type(k) is int and type(l) is int and 0 <= l < k < len(layers):
        return k, l
    k, l = (whole_number(index, f"each layer of block {shown(key)}") for index in key)
    if max(k, l) >= len(layers):
        raise InputError(f"block {shown((k, l))}: the layers are numbered 0 to {len(layers) - 1}")
    if k == l:
        raise InputError(f"block {(k, l)}: there are no links inside a layer")
    if k < l:
        raise InputError(f"block {(k, l)}: name the higher layer first, as in {(l, k)}")
    return k, l


def check_shape(actual: tuple[int, ...], expected: tuple[int, ...], name: str) -> None:
    """Refuse an array of the wrong shape, and say so if it is only transposed."""
    if actual != expected:
        hint = " (transpose it: rows are the higher layer)" if actual[::-1] == expected else ""
        raise InputError(f"{name} must have shape {expected}, got {actual}{hint}")


def layer_slices(layers: Iterable[int]) -> list[slice]:
    """Return where each layer lies when all their units are numbered in one run."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(layers, initial=0))]
