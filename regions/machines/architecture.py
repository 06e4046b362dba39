"""Layer sizes together with the links that are allowed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from softdeep.files import Array, InputError, Numbers, TooLargeError, shown, whole_number
from softdeep.regions.arrays import read_only, to_array

Pair = tuple[int, int]
MAX_HIDDEN_LAYERS = 1_000
MAX_UNITS = 1_000_000
MAX_WEIGHTS = 200_000_000
Links = str | Iterable[Pair] | Mapping[Pair, Numbers]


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
        raise lateral_links(f"block {(k, l)}", k)
    if k < l:
        raise InputError(f"block {(k, l)}: name the higher layer first, as in {(l, k)}")
    return k, l


def lateral_links(name: str, layer: int) -> InputError:
    """Return the refusal of links inside a layer, with the way to have them."""
    return InputError(
        f"{name}: there are no links inside a layer",
        "to link hidden units, give each a layer of its own, as in the layers (2, 1, 1, 1)"
        if layer
        else "links between visible units move no region, so leave them out to count",
    )


def check_shape(actual: tuple[int, ...], expected: tuple[int, ...], name: str) -> None:
    """Refuse an array of the wrong shape, and say so if it is only transposed."""
    if actual != expected:
        hint = " (transpose it: rows are the higher layer)" if actual[::-1] == expected else ""
        raise InputError(f"{name} must have shape {expected}, got {actual}{hint}")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Architecture:
    """Layer sizes, and which weights may be non-zero.

    Parameters
    ----------
    layers
        The size of each layer; layer 0 is visible.
    links
        ``"rbm"``, ``"dbm"`` or ``"sdbm"``; or the blocks ``(k, l)`` that are allowed whole; or a
        0/1 mask of shape (N_k, N_l) for each allowed block.
    name
        A label of your own. It plays no part in equality.

    Examples
    --------
    >>> Architecture((2, 4, 4), links="dbm").n_parameters
    34
    >>> Architecture((2, 4, 4), links=[(1, 0), (2, 0)], name="fork").kind
    'rbm'
    """

    layers: tuple[int, ...]
    masks: Mapping[Pair, Array]
    name: str | None

    def __init__(
        self, layers: Iterable[int], links: Links = "sdbm", *, name: str | None = None
    ) -> None:
        sizes = checked_layers(layers)
        masks = {pair: read_only(m) for pair, m in sorted(_masks(links, sizes).items()) if m.any()}
        object.__setattr__(self, "layers", sizes)
        object.__setattr__(self, "masks", MappingProxyType(masks))
        object.__setattr__(self, "name", name)

    @property
    def kind(self) -> str:
        """The narrowest stock kind that holds these links.

        ``"rbm"`` if no two hidden units are linked, ``"dbm"`` if only neighbouring layers are,
        and ``"sdbm"`` otherwise.
        """
        if all(l == 0 for _, l in self.masks):
            return "rbm"
        return "dbm" if all(k == l + 1 for k, l in self.masks) else "sdbm"

    @property
    def n_parameters(self) -> int:
        """The number of allowed weights, plus one bias for each unit."""
        return sum(self.layers) + sum(int(mask.sum()) for mask in self.masks.values())

    def _key(self) -> tuple[Any, ...]:
        return self.layers, tuple((pair, mask.tobytes()) for pair, mask in self.masks.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Architecture) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return Architecture, (self.layers, dict(self.masks)), {"name": self.name}

    def __repr__(self) -> str:
        label = self.kind if self.name is None else repr(self.name)
        return f"<Architecture {label} {self.layers}, {self.n_parameters} parameters>"


def _masks(links: Links, layers: tuple[int, ...]) -> dict[Pair, Array]:
    if isinstance(links, Mapping):
        named = {checked_pair(key, layers): mask for key, mask in links.items()}
        return {pair: _checked_mask(mask, pair, layers) for pair, mask in named.items()}
    if isinstance(links, str) or not isinstance(links, Iterable):
        pairs = _stock_pairs(links, len(layers) - 1)
    else:
        pairs = [checked_pair(key, layers) for key in links]
    check_weight_count(layers, pairs)
    return {(k, l): np.ones((layers[k], layers[l]), dtype=bool) for k, l in pairs}


def _stock_pairs(kind: object, depth: int) -> list[Pair]:
    if kind == "sdbm":
        return [(k, l) for k in range(depth + 1) for l in range(k)]
    if kind == "rbm" and depth > 1:
        raise InputError(f"an RBM has one hidden layer, got {depth}", "use 'dbm' or 'sdbm'")
    if kind in ("rbm", "dbm"):
        return [(l + 1, l) for l in range(depth)]
    raise InputError(f"links must be 'rbm', 'dbm', 'sdbm', blocks or masks, got {shown(kind)}")


def _checked_mask(values: Numbers, pair: Pair, layers: tuple[int, ...]) -> Array:
    name = f"the mask of block {pair}"
    is_boolean = isinstance(values, np.ndarray) and values.dtype == bool
    mask = values if is_boolean else to_array(values, name)
    check_shape(mask.shape, (layers[pair[0]], layers[pair[1]]), name)
    if not ((mask == 0) | (mask == 1)).all():
        raise InputError(f"{name} may hold only 0 and 1")
    return mask.astype(bool)


def check_architecture(value: object) -> None:
    """Refuse anything but an Architecture."""
    if not isinstance(value, Architecture):
        raise InputError(
            f"expected an Architecture, such as Architecture((2, 3), 'rbm'), got {shown(value)}"
        )
