"""Upper bounds on the regions of every machine of an architecture. proofs/lean proves each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import comb, prod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import structural_rank

from softdeep.files import Array, TooLargeError
from softdeep.regions import machines
from softdeep.regions.arrays import layer_slices
from softdeep.regions.counting import most_chambers
from softdeep.regions.machines import Architecture, Machine

MAX_GRAPH_UNITS = 10_000
# The chain bound has a term for each way to say how many units are on in every layer.
_MAX_LEVELS = 100_000
_NO_LINKS = "no visible links"
# The theorem in proofs/lean behind each source of a bound. A source without one is only argued.
LEAN_THEOREMS = {
    "Proposition 4": "proposition4",
    "Theorem 5": "theorem5_upper",
    "Theorem 7": "theorem7",
    "distinct slopes": "distinct_slopes",
    "layer lemma": "layer_lemma",
    "chain lemma": "chain_lemma",
}


@dataclass(frozen=True)
class LinkGraph:
    """The symmetric matrix of allowed links, over the visible units and then the hidden ones."""

    architecture: Architecture
    linked: Array

    @classmethod
    def of(cls, architecture: Architecture) -> "LinkGraph":
        """Return the links that `architecture` allows."""
        size, spans = sum(architecture.layers), layer_slices(architecture.layers)
        if size > MAX_GRAPH_UNITS:
            raise TooLargeError(
                f"bounds and searches take up to {MAX_GRAPH_UNITS:,} units, got {size:,}"
            )
        linked = np.zeros((size, size), dtype=bool)
        for (k, l), mask in architecture.masks.items():
            linked[spans[k], spans[l]], linked[spans[l], spans[k]] = mask, mask.T
        return cls(architecture, linked)

    @property
    def n_visible(self) -> int:
        """The size of layer 0."""
        return self.architecture.layers[0]

    @property
    def n_hidden(self) -> int:
        """The number of other units."""
        return len(self.linked) - self.n_visible

    @cached_property
    def layer(self) -> Array:
        """Each unit's layer."""
        return np.repeat(np.arange(len(self.architecture.layers)), self.architecture.layers)

    @cached_property
    def sloped(self) -> Array:
        """Whether each unit is linked to a visible one, and so can change a piece's slope."""
        return np.asarray(self.linked[:, : self.n_visible].any(axis=1))

    def machine(self, weights: Array, biases: Array) -> Machine:
        """Return the machine with the allowed entries of a matrix's lower triangle."""
        layers = self.architecture.layers
        spans = layer_slices(layers)
        blocks = {
            (k, l): np.where(mask, weights[spans[k], spans[l]], 0)
            for (k, l), mask in self.architecture.masks.items()
        }
        return Machine(layers, blocks, [biases[span] for span in spans])

    def arrays(self, machine: Machine) -> tuple[Array, Array]:
        """Return the lower triangle of a machine's weights, and its biases."""
        spans = layer_slices(machine.layers)
        weights = np.zeros(self.linked.shape, machine.biases[0].dtype)
        for (k, l), block in machine.weights.items():
            weights[spans[k], spans[l]] = block
        return weights, np.concatenate(machine.biases)


class UpperBound(int):
    """A number of regions that cannot be exceeded. It is an int, and `source` names its reason."""

    source: str

    def __new__(cls, value: int, source: str) -> "UpperBound":
        bound = super().__new__(cls, value)
        bound.source = source
        return bound

    def __reduce__(self) -> tuple[Any, ...]:
        return UpperBound, (int(self), self.source)


def is_proved(bound: UpperBound) -> bool:
    """Return whether each lemma that `bound` names has a proof in Lean, for all sizes."""
    reasons = [reason for reason in bound.source.split(", ") if not reason.startswith("over ")]
    return all(reason in LEAN_THEOREMS or reason == _NO_LINKS for reason in reasons)


@dataclass(frozen=True)
class PartBound:
    """A bound for one connected part, with the units that its lemma speaks of.

    Attributes
    ----------
    sloped
        The part's hidden units with a visible link, numbered as in `LinkGraph`.
    layers
        Sets of mutually unlinked units among those, each with the units that shift its thresholds.
        Theorem 5 and the layer lemma have one set, and a bound of 2ⁿ has none.
    """

    value: int
    source: str
    sloped: Array
    layers: tuple[tuple[Array, Array], ...] = ()


def upper_bound(architecture: Architecture) -> UpperBound:
    """Return the least known bound on the regions of any machine of this architecture.

    It holds on Rⁿ, and so on every box and slice, and for the strict count on the cube. It need not
    be attained: `search` gives the bound from below.

    Parameters
    ----------
    architecture
        The layers and the allowed links.

    Returns
    -------
    UpperBound
        An int, whose `source` names the argument for it.

    Examples
    --------
    >>> bound = upper_bound(Architecture((1, 2, 2), "sdbm"))
    >>> bound, bound.source
    (10, 'chain lemma')
    """
    machines.check_architecture(architecture)
    parts = part_bounds(LinkGraph.of(architecture))
    source = ", ".join(dict.fromkeys(part.source for part in parts)) or _NO_LINKS
    return UpperBound(
        prod(part.value for part in parts),
        source + (f", over {len(parts)} independent parts" if len(parts) > 1 else ""),
    )


def part_bounds(graph: LinkGraph) -> list[PartBound]:
    """Return the least bound for each connected part that has a visible link."""
    parts = [units for units in machines.components(graph.linked) if graph.sloped[units].any()]
    # Of equal bounds the first is kept, and the paper's own come first.
    return [min(_bounds(graph, units), key=lambda bound: bound.value) for units in parts]


def printed_bound(kind: str, layers: tuple[int, ...]) -> UpperBound:
    """Return the paper's bound for a stock kind with these layer sizes; never below `upper_bound`.

    Examples
    --------
    >>> [int(printed_bound(kind, (2, 3, 3))) for kind in ("rbm", "dbm", "sdbm")]
    [22, 8, 64]
    """
    return _printed(kind, layers[0], sum(layers[1:2]), sum(layers[1:]))[-1]


def _printed(kind: str, dimension: int, n_first: int, n_hidden: int) -> list[UpperBound]:
    """Return the bound for every machine, and then that for its kind if it has one."""
    bounds = [UpperBound(1 << n_hidden, "Proposition 4")]
    if kind == "rbm":
        bounds.append(UpperBound(most_chambers(n_hidden, dimension), "Theorem 5"))
    return bounds + [UpperBound(1 << n_first, "Theorem 7")] * (kind == "dbm")


def _bounds(graph: LinkGraph, units: Array) -> Iterator[PartBound]:
    """Yield the bounds that apply to one connected part."""
    hidden = units[units >= graph.n_visible]
    sloped = hidden[graph.sloped[hidden]]
    dimension = int(structural_rank(sparse.csr_array(graph.linked[sloped, : graph.n_visible])))
    kind = graph.architecture.kind if graph.linked[np.ix_(hidden, hidden)].any() else "rbm"
    for bound in _printed(kind, dimension, len(sloped), len(hidden)):
        is_arrangement = bound.source == "Theorem 5"
        yield PartBound(int(bound), bound.source, sloped, ((sloped, sloped[:0]),) * is_arrangement)
    yield PartBound(1 << len(sloped), "distinct slopes", sloped)
    among = graph.linked[np.ix_(sloped, sloped)]
    by_layer = [sloped[graph.layer[sloped] == k] for k in np.unique(graph.layer[sloped])]
    largest = sloped[np.concatenate([apart for apart, _ in machines.split_unconnected(among)])]
    sets = tuple((apart, _shifting_units(graph, apart)) for apart in [*by_layer, largest])
    for apart, shifting in sets:
        value = _shifted_arrangements(len(apart), dimension, len(shifting))
        value <<= len(sloped) - len(apart)
        yield PartBound(value, "layer lemma", sloped, ((apart, shifting),))
    if dimension == 1 and prod(len(layer) + 1 for layer in by_layer) <= _MAX_LEVELS:
        value = _chains(list(map(len, by_layer)), [len(shifting) for _, shifting in sets[:-1]])
        yield PartBound(value, "chain lemma", sloped, sets[:-1])


def _shifting_units(graph: LinkGraph, units: Array) -> Array:
    """Return the hidden units without visible links that can shift the thresholds of `units`."""
    return np.flatnonzero(graph.linked[units].any(axis=0) & ~graph.sloped & (graph.layer > 0))


def _shifted_arrangements(n_units: int, dimension: int, n_shifting: int) -> int:
    """Count the sign patterns of 2^n_shifting arrangements that differ only in their offsets.

    They share their unbounded chambers, so only the bounded ones multiply.
    """
    bounded = comb(n_units - 1, dimension)
    return most_chambers(n_units, dimension) - bounded + (bounded << n_shifting)


def _chains(sizes: list[int], shifting: list[int]) -> int:
    """Sum, over the numbers of units on in each layer, the most states that can win there.

    With one visible direction and the rest fixed, a layer's units switch on one by one, so only one
    of its states with a given number on can win.
    """
    choices = [Counter(comb(size, on) for on in range(size + 1)).items() for size in sizes]
    total = 0
    for level in product(*choices):
        states = prod(ways for ways, _ in level)
        chains = (states // ways << n for (ways, _), n in zip(level, shifting, strict=True))
        most = min(states, *chains)
        if sum(ways == 2 and n == 0 for (ways, _), n in zip(level, shifting, strict=True)) >= 3:
            # Half of a 2 × 2 × 2 block would be a parity class, which no threshold can follow.
            most = min(most, states * 3 // 8)
        total += most * prod(repeats for _, repeats in level)
    return total
