"""Building a `ReluNetwork` from another program's operations, one at a time and without rounding.

Whatever lies between two activations is affine, and is folded into one layer's weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep.files import Array, Exact, InputError, TooLargeError
from softdeep.regions.arrays import (
    as_floats_if_equal,
    exactly,
    integer_product,
    to_array,
    to_integers,
)
from softdeep.regions.machines import MAX_HIDDEN_LAYERS, MAX_UNITS, Pair, ReluNetwork

# Of one matrix that is computed exactly, at some microseconds and 100 bytes an entry.
MAX_FOLDED = 5_000_000


@dataclass(frozen=True)
class Affine:
    """The vector Σ_l terms[l] x_l + offset, where x_l is the output of layer l.

    A term is a matrix, or a vector that stands for a diagonal one. A matrix stays in floats until
    something is computed from it; the diagonals and the offset are always exact.
    """

    terms: dict[int, Array]
    offset: Array

    @classmethod
    def of_layer(cls, layer: int, size: int) -> "Affine":
        """Return the output of a layer."""
        return cls({layer: np.ones(size, object)}, np.zeros(size, object))

    @classmethod
    def constant(cls, vector: Array) -> "Affine":
        """Return what depends on no layer."""
        return cls({}, exactly(vector))

    def __len__(self) -> int:
        return len(self.offset)

    def mapped(self, matrix: Array, bias: Array | None = None) -> "Affine":
        """Return `matrix` times this vector, plus `bias`."""
        if matrix.ndim != 2 or matrix.shape[1] != len(self):
            raise InputError(f"weights of shape {matrix.shape} do not fit {len(self)} inputs")
        if bias is not None and bias.shape != (len(matrix),):
            raise InputError(f"biases of shape {bias.shape} do not fit {len(matrix)} units")
        terms = {
            l: _times(matrix, term) if term.ndim == 1 else _product(matrix, term)
            for l, term in self.terms.items()
        }
        offset = np.zeros(len(matrix), object) if bias is None else exactly(bias)
        if self.offset.any():
            offset = offset + _product(matrix, self.offset[:, None])[:, 0]
        return Affine(terms, offset)

    def scaled(self, factors: Array) -> "Affine":
        """Return each entry times its factor."""
        exact = exactly(factors)
        terms = {l: _times(term.T, exact).T for l, term in self.terms.items()}
        return Affine(terms, self.offset * exact)

    def __add__(self, other: "Affine") -> "Affine":
        terms = self.terms | other.terms
        for l in self.terms.keys() & other.terms.keys():
            a, b = self.terms[l], other.terms[l]
            a, b = (a, b) if a.ndim == b.ndim else (_dense(a), _dense(b))
            _check_folded(a.size)
            terms[l] = exactly(a) + exactly(b)
        return Affine(terms, self.offset + other.offset)

    def picked(self, places: Array) -> "Affine":
        """Return the entries at these places."""
        if np.array_equal(places, np.arange(len(self))):
            return self
        _check_folded(len(places) * sum(term.shape[-1] for term in self.terms.values()))
        return Affine({l: _dense(t)[places] for l, t in self.terms.items()}, self.offset[places])


def joined(parts: Sequence[Affine]) -> Affine:
    """Return several vectors, end to end."""
    if len(parts) == 1:
        return parts[0]
    widths = {l: term.shape[-1] for part in parts for l, term in part.terms.items()}
    _check_folded(sum(map(len, parts)) * sum(widths.values()))

    def block(part: Affine, l: int) -> Array:
        is_linked = l in part.terms
        return (
            exactly(_dense(part.terms[l]))
            if is_linked
            else np.zeros((len(part), widths[l]), object)
        )

    terms = {l: np.vstack([block(part, l) for part in parts]) for l in widths}
    return Affine(terms, np.concatenate([part.offset for part in parts]))


def _check_folded(n_entries: int) -> None:
    if n_entries > MAX_FOLDED:
        raise TooLargeError(
            f"folding these operations into one layer takes {n_entries:,} exact numbers; the limit "
            f"is {MAX_FOLDED:,}"
        )


def _dense(term: Array) -> Array:
    if term.ndim == 2:
        return term
    _check_folded(len(term) ** 2)
    return np.diag(term)


def _times(array: Array, factors: Array) -> Array:
    """Return an array with exact factors along its last axis."""
    if (factors == 1).all():
        return array
    _check_folded(array.size)
    return np.asarray(exactly(array) * factors)


def _product(left: Array, right: Array) -> Array:
    _check_folded(max(left.size, right.size, len(left) * right.shape[1]))
    (a, bottom_a), (b, bottom_b) = to_integers(left), to_integers(right)
    return np.asarray(integer_product(a, b) * Fraction(1, bottom_a * bottom_b))


class NetworkBuilder:
    """Gathers the layers: one for each activation, and then the output."""

    def __init__(self, n_inputs: int) -> None:
        if not 0 < n_inputs <= MAX_UNITS:
            raise InputError(f"a network has 1 to {MAX_UNITS:,} inputs, got {n_inputs:,}")
        self.inputs = Affine.of_layer(0, n_inputs)
        self._layers: list[Affine] = []
        self._slope: Exact | float = 0

    def activated(self, value: Affine, negative_slope: Exact | float) -> Affine:
        """Return the output of a new hidden layer, whose input is `value`."""
        if self._layers and negative_slope != self._slope:
            raise InputError(
                f"the negative slope is {float(negative_slope):g} here and {float(self._slope):g} "
                "in an earlier layer, and a network has one slope for all its units"
            )
        if len(self._layers) + 1 >= MAX_HIDDEN_LAYERS:
            raise TooLargeError(f"a network may have {MAX_HIDDEN_LAYERS:,} layers at most")
        self._slope = negative_slope
        self._layers.append(value)
        return Affine.of_layer(len(self._layers), len(value))

    def network(self, output: Affine) -> ReluNetwork:
        """Return the network: in floats if they hold all its numbers, and otherwise exact."""
        layers = [*self._layers, output]
        blocks: dict[Pair, Array] = {
            (k, l): _dense(term)
            for k, layer in enumerate(layers, start=1)
            for l, term in layer.terms.items()
        }
        arrays = [to_array(a, "a weight") for a in (*blocks.values(), *(z.offset for z in layers))]

        if floats := {array.dtype for array in arrays if array.dtype.kind == "f"}:
            arrays = as_floats_if_equal(arrays, np.result_type(*floats))
        weights = dict(zip(blocks, arrays, strict=False))
        sizes = len(self.inputs), *map(len, layers)
        return ReluNetwork(sizes, weights, arrays[len(blocks) :], self._slope)
