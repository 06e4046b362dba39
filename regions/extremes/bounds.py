"""Upper bounds on the regions of every machine of an architecture. docs/atlas.md argues each."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from math import comb, prod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import structural_rank

from softdeep.regions.arrays import Array
from softdeep.regions.counting.shortcuts.arrangement import most_chambers
from softdeep.regions.extremes.wiring import Wiring
from softdeep.regions.machines.architecture import Architecture, check_architecture
from softdeep.regions.machines.graph import components, split_unconnected

# The chain bound has a term for each way to say how many units are on in every layer.
_MAX_LEVELS = 100_000

Bound = tuple[int, str]


class UpperBound(int):
    """A number of regions that cannot be exceeded. It is an int, and `source` names its reason."""

    source: str

    def __new__(cls, value: int, source: str) -> "UpperBound":
        bound = super().__new__(cls, value)
        bound.source = source
        return bound

    def __reduce__(self) -> tuple[Any, ...]:
        return UpperBound, (int(self), self.source)


def upper_bound(architecture: Architecture) -> UpperBound:
    """Return the least known bound on the regions of any machine of this architecture.

    It holds on Rⁿ, and so on every box and slice, and for the strict count on the cube. It need not
    be attained: `search` gives the bound from below.

    Examples
    --------
    >>> bound = upper_bound(Architecture((1, 2, 2), "sdbm"))
    >>> bound, bound.source
    (10, 'chain lemma')
    """
    check_architecture(architecture)
    wiring = Wiring.of(architecture)
    parts = [units for units in components(wiring.linked) if wiring.sloped[units].any()]
    # Of equal bounds the first is kept, and the paper's own come first.
    best = [min(_bounds(wiring, units), key=lambda bound: bound[0]) for units in parts]
    source = ", ".join(dict.fromkeys(source for _, source in best)) or "no visible links"
    return UpperBound(
        prod(value for value, _ in best),
        source + (f", over {len(parts)} independent parts" if len(parts) > 1 else ""),
    )


def printed_bound(kind: str, layers: tuple[int, ...]) -> UpperBound:
    """Return the paper's bound for a stock kind with these layer sizes; never below `upper_bound`.

    Examples
    --------
    >>> [int(printed_bound(kind, (2, 3, 3))) for kind in ("rbm", "dbm", "sdbm")]
    [22, 8, 64]
    """
    if kind == "rbm":
        return UpperBound(most_chambers(sum(layers[1:]), layers[0]), "Theorem 5")
    if kind == "dbm":
        return UpperBound(1 << sum(layers[1:2]), "Theorem 7")
    return UpperBound(1 << sum(layers[1:]), "Proposition 4")


def _bounds(wiring: Wiring, units: Array) -> Iterator[Bound]:
    """Yield the bounds that apply to one connected part."""
    hidden = units[units >= wiring.n_visible]
    sloped = hidden[wiring.sloped[hidden]]
    dimension = int(structural_rank(sparse.csr_array(wiring.linked[sloped, : wiring.n_visible])))
    yield 1 << len(hidden), "Proposition 4"
    is_dbm = wiring.architecture.kind == "dbm"
    yield 1 << len(sloped), "Theorem 7" if is_dbm else "distinct slopes"
    among = wiring.linked[np.ix_(sloped, sloped)]
    if not wiring.linked[np.ix_(hidden, hidden)].any():
        yield most_chambers(len(sloped), dimension), "Theorem 5"
    layers = [sloped[wiring.layer[sloped] == k] for k in np.unique(wiring.layer[sloped])]
    largest = sloped[np.concatenate([apart for apart, _ in split_unconnected(among)])]
    for apart in [*layers, largest]:
        value = _shifted_arrangements(len(apart), dimension, _steering(wiring, apart))
        yield value << (len(sloped) - len(apart)), "layer lemma"
    if dimension == 1 and prod(len(layer) + 1 for layer in layers) <= _MAX_LEVELS:
        steering = [_steering(wiring, layer) for layer in layers]
        yield _chains([len(layer) for layer in layers], steering), "chain lemma"


def _steering(wiring: Wiring, units: Array) -> int:
    """Return how many hidden units without visible links can shift the thresholds of `units`."""
    return int((wiring.linked[units].any(axis=0) & ~wiring.sloped)[wiring.n_visible :].sum())


def _shifted_arrangements(n_units: int, dimension: int, n_steering: int) -> int:
    """Count the sign patterns of 2^n_steering arrangements that differ only in their offsets.

    They share their unbounded chambers, so only the bounded ones multiply.
    """
    bounded = comb(n_units - 1, dimension)
    return most_chambers(n_units, dimension) - bounded + (bounded << n_steering)


def _chains(sizes: list[int], steering: list[int]) -> int:
    """Sum, over the numbers of units on in each layer, the most states that can win there.

    With one visible direction and the rest fixed, a layer's units switch on one by one, so only one
    of its states with a given number on can win.
    """
    choices = [Counter(comb(size, on) for on in range(size + 1)).items() for size in sizes]
    total = 0
    for level in product(*choices):
        states = prod(ways for ways, _ in level)
        chains = (states // ways << n for (ways, _), n in zip(level, steering, strict=True))
        most = min(states, *chains)
        if sum(ways == 2 and n == 0 for (ways, _), n in zip(level, steering, strict=True)) >= 3:
            # Half of a 2 × 2 × 2 block would be a parity class, which no threshold can follow.
            most = min(most, states * 3 // 8)
        total += most * prod(repeats for _, repeats in level)
    return total
