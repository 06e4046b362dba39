"""A machine as float arrays, and its block Gibbs sweep.

States are arrays of shape (units, chains), with the layers one below the other, so that each
layer is one contiguous block for BLAS.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from softdeep.files import Array, InputError, Seed, TooLargeError, generator, shown
from softdeep.regions import Machine
from softdeep.regions.arrays import layer_slices, to_floats
from softdeep.regions.machines import Pair, check_machine

# Sums of a million such parameters still fit in float32.
_LARGEST = 1e30


def float_type(dtype: Any) -> str:
    """Return the name of the precision that a ``dtype=`` argument stands for, or refuse it."""
    for name in ("float32", "float64"):
        if dtype is not None and np.dtype(name).type is dtype:
            return name
        if isinstance(dtype, str | np.dtype) and str(dtype) == name:
            return name
    raise InputError(f"dtype must be 'float32' or 'float64', got {shown(dtype)}")


def sigmoid(inputs: Array) -> Array:
    """Return 1 / (1 + exp(−inputs)); several times quicker than SciPy's in float32."""
    chances = np.negative(inputs)
    with np.errstate(over="ignore"):  # ∞ gives 0, which is right.
        np.exp(chances, out=chances)
    chances += 1
    return np.reciprocal(chances, out=chances)


def softplus(inputs: Array) -> Array:
    """Return ln(1 + exp(inputs)), accurate to rounding on the scale of 1."""
    total: Array = np.log(1 + np.exp(-np.abs(inputs))) + np.maximum(inputs, 0)
    return total


def logit(chances: Array) -> Array:
    """Return the inverse of `sigmoid`."""
    odds: Array = np.log(chances) - np.log1p(-chances)
    return odds


class Noise:
    """Logistic noise: a unit is on when its input exceeds a draw."""

    def __init__(self, rng: Seed) -> None:
        # A generator of our own, as the raw words of a caller's may have only 32 bits.
        self.rng = np.random.Generator(np.random.SFC64(generator(rng).integers(1 << 63, size=4)))

    def logistic(self, like: Array) -> Array:
        """Return standard logistic draws in the shape and precision of `like`."""
        draws = self.odds(like)
        np.log(draws, out=draws)
        return draws

    def odds(self, like: Array) -> Array:
        """Return u / (1 − u) for uniform u: the exponentials of logistic draws."""
        width, digits = 8 * like.itemsize, 23 if like.itemsize == 4 else 52
        words = self.rng.bit_generator.random_raw((like.nbytes + 7) // 8)
        bits = words.view(f"u{like.itemsize}")[: like.size]
        bits >>= width - digits
        # Midpoints of a grid that the float type holds exactly, so neither end gives ±∞.
        odds = bits.view(f"i{like.itemsize}").astype(like.dtype)
        odds += 0.5
        odds /= np.subtract(1 << digits, odds, out=bits.view(like.dtype))
        draws: Array = odds.reshape(like.shape)
        return draws

    def independent(self, inputs: Array, n_chains: int) -> Array:
        """Return states of unlinked units whose inputs are the column `inputs`."""
        states = np.empty((len(inputs), n_chains), inputs.dtype)
        np.greater(inputs, self.logistic(states), out=states)
        return states


class FloatMachine:
    """The weight blocks and the column of biases of a machine. Training changes them in place."""

    def __init__(self, layers: tuple[int, ...], weights: Mapping[Pair, Array], bias: Array) -> None:
        self.layers, self.weights, self.bias = layers, dict(weights), bias
        self.spans = layer_slices(layers)
        self.links: list[dict[int, Array]] = [{} for _ in layers]
        for (k, l), block in self.weights.items():
            self.links[k][l], self.links[l][k] = block, block.T

    @classmethod
    def of(cls, machine: Machine, dtype: str = "float32") -> "FloatMachine":
        """Return a copy of `machine` in the given precision, without its zero blocks."""
        check_machine(machine)

        def rounded(array: Array) -> Array:
            if abs(to_floats(array)).max() > _LARGEST:
                raise TooLargeError(
                    f"sampling takes parameters up to {_LARGEST:g}", "scale them down"
                )
            return array.astype(dtype, order="C")

        blocks = {pair: rounded(w) for pair, w in machine.weights.items() if np.count_nonzero(w)}
        return cls(machine.layers, blocks, rounded(np.concatenate(machine.biases))[:, None])

    def to_machine(self) -> Machine:
        """Return an immutable copy."""
        return Machine(self.layers, self.weights, [self.bias[span, 0] for span in self.spans])

    @cached_property
    def hidden(self) -> "FloatMachine":
        """The hidden layers alone, sharing these arrays; `hidden_bias` adds a clamped v."""
        blocks = {(k - 1, l - 1): w for (k, l), w in self.weights.items() if l > 0}
        return FloatMachine(self.layers[1:], blocks, self.bias[self.layers[0] :])

    def hidden_bias(self, visible: Array) -> Array:
        """Return each hidden unit's input from its bias and from each column of `visible`."""
        bias = np.zeros((len(self.hidden.bias), visible.shape[1]), self.bias.dtype)
        for k in self.links[0]:
            np.matmul(self.links[k][0], visible, out=bias[self.hidden.spans[k - 1]])
        bias += self.hidden.bias
        return bias

    @cached_property
    def summed(self) -> list[int]:
        """A large set of mutually unlinked layers, which can be summed out given the others."""

        def grown(first: int) -> list[int]:
            chosen = [first]
            for k in by_size:
                if k not in chosen and self.links[k].keys().isdisjoint(chosen):
                    chosen.append(k)
            return sorted(chosen)

        by_size = sorted(range(len(self.layers)), key=lambda k: -self.layers[k])
        candidates = map(grown, by_size[:8])
        return max(candidates, key=lambda ks: sum(self.layers[k] for k in ks), default=[])

    @cached_property
    def listed(self) -> list[int]:
        """The layers that are not `summed`."""
        return [k for k in range(len(self.layers)) if k not in self.summed]

    def field(self, k: int, states: Array, among: Collection[int] | None = None) -> Array:
        """Return the input to layer k from every other layer, or from those `among`; no bias."""
        total: Array | None = None
        for l, block in self.links[k].items():
            if among is None or l in among:
                term = block @ states[self.spans[l]]
                total = term if total is None else np.add(total, term, out=total)
        return np.zeros_like(states[self.spans[k]]) if total is None else total

    def pair_scores(self, states: Array) -> Array:
        """Return Σ_{k>l} x_kᵀ W[k, l] x_l for each column."""
        scores = np.zeros(states.shape[1])
        for k, span in enumerate(self.spans[1:], start=1):
            scores += np.einsum("ij,ij->j", self.field(k, states, range(k)), states[span])
        return scores

    def sweep(
        self, states: Array, noise: Noise, times: int = 1, bias: Array | None = None
    ) -> Array:
        """Redraw each layer in turn, from the bottom, given the newest states of all the others.

        Layers cannot move together in even and odd groups, as skip links join those of one group.
        `states` changes in place. Return the input, bias included, that drew the top layer last.
        """
        bias = self.bias if bias is None else bias
        for _ in range(times):
            thresholds = noise.logistic(states)
            thresholds -= bias
            for k, span in enumerate(self.spans):
                field = self.field(k, states)
                np.greater(field, thresholds[span], out=states[span])
        field += bias[self.spans[-1]]
        return field
