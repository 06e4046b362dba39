"""A machine's energy with the layers forgotten: fields on units, and couplings between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softdeep.files import Array, TooLargeError
from softdeep.regions.arrays import integer_product, layer_slices, over_one_denominator
from softdeep.regions.machines.architecture import MAX_WEIGHTS
from softdeep.regions.machines.machine import Machine

MAX_COUPLED_UNITS = 10_000


@dataclass(frozen=True)
class Quadratic:
    """The score −E(v, h) = visible_bias·v + h·(slopes v + bias) + gᵀ couplings g / 2.

    Here g = h[coupled], the units with a link to another free unit. Only they have a row in the
    symmetric matrix `couplings`, so a wide RBM costs no more than its weights.
    """

    visible_bias: Array
    slopes: Array
    bias: Array
    coupled: Array
    couplings: Array

    @classmethod
    def of(cls, machine: Machine, *, clamp_visible: bool = True) -> "Quadratic":
        """Return the score of the hidden units given v, or of every unit if v is not clamped."""
        first = int(clamp_visible)
        dtype = machine.biases[0].dtype
        spans = dict(enumerate(layer_slices(machine.layers[first:]), start=first))
        bias = np.concatenate([np.zeros(0, dtype), *machine.biases[first:]])
        visible_bias = machine.biases[0] if clamp_visible else np.zeros(0, dtype)
        if len(bias) * len(visible_bias) > MAX_WEIGHTS:
            raise TooLargeError(
                f"{len(visible_bias):,} visible and {len(bias):,} hidden units make over "
                f"{MAX_WEIGHTS:,} pairs, which is the limit"
            )
        slopes = np.zeros((len(bias), len(visible_bias)), dtype)
        below: dict[int, dict[int, Array]] = {}
        for (k, l), block in machine.weights.items():
            if l < first:
                slopes[spans[k]] = block
            elif block.item(0) or block.any():
                below.setdefault(k, {})[l] = block
        layers = sorted(set(below).union(*below.values()))
        units = np.array([i for k in layers for i in range(len(bias))[spans[k]]], dtype=np.intp)
        if len(units) > MAX_COUPLED_UNITS:
            raise TooLargeError(
                f"{len(units):,} units lie in coupled layers; the limit is {MAX_COUPLED_UNITS:,}"
            )
        couplings = np.zeros((len(units),) * 2, dtype)
        owners = np.repeat(layers, [machine.layers[k] for k in layers])
        for k, blocks in below.items():
            band = np.concatenate(list(blocks.values()), axis=1)
            rows, columns = owners == k, np.isin(owners, list(blocks))
            couplings[np.ix_(rows, columns)], couplings[np.ix_(columns, rows)] = band, band.T
        linked = (couplings != 0).any(axis=1)
        coupled, couplings = units[linked], couplings[linked][:, linked]
        return cls(visible_bias, slopes, bias, coupled, couplings)

    def converted(self, convert: Callable[[Array], Array]) -> "Quadratic":
        """Return the score with `convert` applied to each array of parameters."""
        visible_bias, slopes, bias, couplings = map(convert, self._parameters())
        return Quadratic(visible_bias, slopes, bias, self.coupled, couplings)

    def in_integers(self) -> tuple["Quadratic", int]:
        """Return a positive multiple of the score that has Python ints, and the multiplier."""
        (visible_bias, slopes, bias, couplings), scale = over_one_denominator(*self._parameters())
        return Quadratic(visible_bias, slopes, bias, self.coupled, couplings), scale

    def _parameters(self) -> tuple[Array, ...]:
        return self.visible_bias, self.slopes, self.bias, self.couplings

    @cached_property
    def places(self) -> Array:
        """Each unit's row in `couplings`, or −1 if it has none."""
        places = np.full(len(self.bias), -1)
        places[self.coupled] = np.arange(len(self.coupled))
        return places

    def between(self, rows: Array, columns: Array) -> Array:
        """Return the block of couplings between two sets of units."""
        if not len(self.coupled):
            return np.zeros((len(rows), len(columns)), self.couplings.dtype)
        down, across = self.places[rows], self.places[columns]
        block: Array = self.couplings[down[:, None], across]
        block[down < 0], block[:, across < 0] = 0, 0
        return block


def exact_pair_scores(states: Array, couplings: Array) -> Array:
    """Return hᵀ couplings h / 2 for each 0/1 row h of `states`, with integer couplings."""
    scores: Array = (integer_product(states, np.tril(couplings)) * states).sum(axis=1)
    return scores
