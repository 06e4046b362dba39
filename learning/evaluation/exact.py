"""Exact likelihoods, and what they would cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.energies.enumeration import Enumeration
from softdeep.regions.energies.sums import free_energy, log_partition
from softdeep.regions.errors import TooLargeError
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.machines.machine import Machine
from softdeep.regions.machines.quadratic import Quadratic

# More listed units than this are out of reach, which is seen without building any graph.
_HOPELESS = 64


@dataclass(frozen=True)
class Tally:
    """The distinct rows of a table, and which of them each of its rows is."""

    rows: Array
    places: Array

    @classmethod
    def of(cls, table: Array) -> "Tally":
        """Return the tally of a uint8 table of bits."""
        packed = np.ascontiguousarray(np.packbits(table, axis=1))
        keys = packed.view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        return cls(table[firsts], places)


def terms(architecture: Architecture) -> tuple[float, float]:
    """Return the number of terms in log Z, and in F at one point; ∞ if it is out of reach."""
    masks = architecture.masks
    # The listed units touch every link, and one unit touches at most a row or a column of them.
    dense = [pair for pair, m in masks.items() if np.count_nonzero(m) > _HOPELESS * max(m.shape)]
    machine = Machine(architecture.layers, {p: m.astype(np.float32) for p, m in masks.items()})

    def count(*, clamp_visible: bool) -> float:
        if any(l > 0 or not clamp_visible for _, l in dense):
            return math.inf
        try:
            return Enumeration(
                Quadratic.of(machine, clamp_visible=clamp_visible), 1, ""
            ).terms_per_row
        except TooLargeError:
            return math.inf

    if not masks:
        return sum(architecture.layers), sum(architecture.layers)
    return count(clamp_visible=False), count(clamp_visible=True)


def log_likelihoods(machine: Machine, tallies: Iterable[Tally]) -> list[float]:
    """Return the mean of ln p(v) over each table."""
    log_z = log_partition(machine)
    return [-float(free_energy(machine, t.rows)[t.places].mean()) - log_z for t in tallies]
