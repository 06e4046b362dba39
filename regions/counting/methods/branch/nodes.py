"""Nodes of the search tree, and what can be found out about them.

A node is a row with 0 or 1 for the first few units, and OPEN for the rest. A proof names its rows
by label: first come the walls, then the flip of each unit, then each candidate as a rival.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softdeep.files import Array

OPEN = 2
FEASIBLE, PRUNED, UNDECIDED, UNVISITED = range(4)


class Nodes(NamedTuple):
    """Nodes, the kind of each, and the labels of the rows that prune it or, if undecided, may."""

    nodes: Array
    kinds: Array
    supports: Array

    @classmethod
    def of(cls, nodes: Array, kind: int, width: int) -> "Nodes":
        """Return `nodes`, all of one kind, with room for supports of `width` labels."""
        return cls(nodes, np.full(len(nodes), kind, np.uint8), np.full((len(nodes), width), -1))

    @classmethod
    def join(cls, several: Sequence["Nodes"]) -> "Nodes":
        """Return all the reached as one."""
        return cls(*(np.concatenate(arrays) for arrays in zip(*several, strict=True)))


class Decisions(NamedTuple):
    """For each candidate its kind, its witness if it is a region, and its proof's labels if not."""

    kinds: Array
    points: Array
    supports: Array


def depths(nodes: Array) -> Array:
    """Return how many units each node fixes."""
    counts: Array = (nodes != OPEN).sum(axis=1)
    return counts


def children(nodes: Array) -> Array:
    """Return the two children of each node."""
    pairs = np.repeat(nodes, 2, axis=0)
    pairs[np.arange(len(pairs)), depths(pairs)] = np.arange(len(pairs)) % 2
    return pairs


def lexicographic_order(states: Array) -> Array:
    """Return the permutation that sorts 0/1 rows."""
    packed = np.packbits(states, axis=1)
    padded = np.zeros((len(states), packed.shape[1] // 8 * 8 + 8), np.uint8)
    padded[:, : packed.shape[1]] = packed
    words = padded.view(">u8").astype(np.uint64)
    return np.argsort(words[:, 0]) if words.shape[1] == 1 else np.lexsort(words.T[::-1])
