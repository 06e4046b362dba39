"""Layer sizes together with the links that are allowed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array, Numbers, read_only, to_array
from softdeep.regions.errors import InputError
from softdeep.regions.machines.layers import (
    Pair,
    check_shape,
    check_weight_count,
    checked_layers,
    checked_pair,
)
from softdeep.regions.scalars import shown

Links = str | Iterable[Pair] | Mapping[Pair, Numbers]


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
        raise InputError(f"an RBM has one hidden layer, got {depth}; use 'dbm' or 'sdbm'")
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
