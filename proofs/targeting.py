"""How `falsify` has the machine strategies start near the extremes, and shrink from there."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from softdeep import regions
from softdeep.regions import Architecture, Machine

Parameters = tuple[int, ...]

# Up to so many hidden units, a short search or a construction takes about a second.
_MAX_SEARCHED, _MAX_CONSTRUCTED = 7, 16
# A larger construction is tried if its regions, which every case then has to count, are few.
_FEW_UNITS, _FEW_REGIONS = 64, 1000


@dataclass
class Targeting:
    """The state that a targeted search shares with the strategies.

    Attributes
    ----------
    drawn
        The last machine that was drawn near a start.
    forced
        If set, the only machines that may be drawn in its place.
    """

    drawn: tuple[Architecture, Parameters] | None = None
    forced: tuple[Architecture, list[Parameters]] | None = None


current: ContextVar[Targeting | None] = ContextVar("targeting", default=None)


@contextmanager
def targeted(targeting: Targeting | None) -> Iterator[None]:
    """Make the strategies that draw inside the block start near the extremes."""
    token = current.set(targeting)
    try:
        yield
    finally:
        current.reset(token)


def to_machine(architecture: Architecture, parameters: Parameters) -> Machine:
    """Return the machine with these allowed weights, block by block, and then these biases."""
    values = iter(parameters)
    weights = {pair: np.zeros(mask.shape, object) for pair, mask in architecture.masks.items()}
    for pair, mask in architecture.masks.items():
        weights[pair][mask] = [next(values) for _ in range(mask.sum())]
    biases = [[next(values) for _ in range(n)] for n in architecture.layers]
    return Machine(architecture.layers, weights, biases)


@lru_cache(maxsize=256)
def starts(architecture: Architecture, *, may_search: bool) -> tuple[Parameters, ...]:
    """Return the parameters of the machines with the most regions that are quickly had."""
    n_hidden = sum(architecture.layers[1:])
    found = [entry for entry in regions.atlas() if entry.architecture == architecture]
    if not found and may_search and n_hidden <= _MAX_SEARCHED:
        found = [regions.search(architecture, rng=0, steps=200)]
    is_few = n_hidden <= _FEW_UNITS and regions.upper_bound(architecture) <= _FEW_REGIONS
    if n_hidden <= _MAX_CONSTRUCTED or is_few:
        found.append(regions.search(architecture, steps=0))
    return tuple(dict.fromkeys(_parameters(architecture, entry.machine) for entry in found))


def _parameters(architecture: Architecture, machine: Machine) -> Parameters:
    weights = (machine.weights[pair][mask] for pair, mask in architecture.masks.items())
    return tuple(np.concatenate([*weights, *machine.biases]).tolist())


def smaller(parameters: Parameters) -> list[Parameters]:
    """Return neighbours that are closer to zero, the closest first."""
    found = {tuple(round(x * k / 8) for x in parameters) for k in range(8)}
    for i, x in enumerate(parameters):
        sizes = (0, abs(x) // 2, abs(x) * 7 // 8, abs(x) - 1) if x else ()
        found.update((*parameters[:i], s if x > 0 else -s, *parameters[i + 1 :]) for s in sizes)
    return sorted(found - {parameters}, key=lambda values: (sum(map(abs, values)), values))
