"""The arguments of `train` that say which machine to train."""

import numbers
from collections.abc import Iterable

from softdeep.regions.errors import InputError
from softdeep.regions.machines.architecture import Architecture, Links
from softdeep.regions.machines.machine import Machine, check_machine
from softdeep.regions.scalars import shown, whole_number

Hidden = int | Iterable[int] | Architecture | None


def chosen_architecture(
    n_visible: int, hidden: Hidden, kind: Links | Architecture | None, start: Machine | None
) -> Architecture:
    """Return the architecture that the arguments agree on, or refuse them."""
    if isinstance(hidden, Architecture):
        if kind is not None and kind != hidden:
            raise InputError("an Architecture already has its links; leave out kind")
        hidden, kind = None, hidden
    sizes = None if hidden is None else _sizes(hidden)
    if start is not None:
        check_machine(start)
        sizes = start.layers[1:] if sizes is None else sizes
        if kind is None and start.architecture.masks:
            kind = start.architecture
        if (n_visible, *sizes) != start.layers:
            raise InputError(f"start has layers {start.layers}, and not {(n_visible, *sizes)}")
    if not isinstance(kind, Architecture):
        sizes = ((16,) if kind == "rbm" else (8, 8)) if sizes is None else sizes
        kind = Architecture((n_visible, *sizes), "sdbm" if kind is None else kind)
    if kind.layers[0] != n_visible:
        raise InputError(f"the data has rows of {n_visible} bits, but the layers are {kind.layers}")
    if sizes not in (None, kind.layers[1:]):
        raise InputError(f"the architecture has hidden layers {kind.layers[1:]}, and not {sizes}")
    if start is not None:
        _check_start(start, kind)
    return kind


def _sizes(hidden: int | Iterable[int]) -> tuple[int, ...]:
    sizes = [hidden] if isinstance(hidden, numbers.Integral) else hidden
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        raise InputError(f"hidden must be layer sizes such as (8, 8), got {shown(hidden)}")
    return tuple(whole_number(size, "each size in hidden", least=1) for size in sizes)


def _check_start(start: Machine, architecture: Architecture) -> None:
    for pair, used in start.architecture.masks.items():
        if pair not in architecture.masks or (used & ~architecture.masks[pair]).any():
            raise InputError(f"start has weights in block {pair} that the architecture forbids")
