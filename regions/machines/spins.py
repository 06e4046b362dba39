"""Units that are ±1 in place of 0/1. With s = 2x − 1, each energy is the other plus a constant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array, Numbers, as_floats_if_equal, over_one_denominator
from softdeep.regions.errors import InputError
from softdeep.regions.machines.layers import Pair
from softdeep.regions.machines.machine import Machine, check_machine
from softdeep.regions.scalars import Exact, shown, simplest


@dataclass(frozen=True, eq=False)
class Spins:
    """The parameters of E±(s) = − Σ_{k>l} s_kᵀ W[k, l] s_l − Σ_k b_kᵀ s_k, over units that are ±1.

    Attributes
    ----------
    weights, biases
        Laid out as in a Machine.
    offset
        The exact constant in E(x) = E±(2x − 1) + offset.
    """

    weights: Mapping[Pair, Array]
    biases: tuple[Array, ...]
    offset: Exact


def from_spins(weights: Mapping[Pair, Numbers], biases: Iterable[Numbers]) -> Machine:
    """Return the machine with the distribution that these parameters give to ±1 units.

    They are laid out as in a Machine, and state 0 stands for −1. Nothing is rounded: floats give
    a float machine only where floats can hold the result. `to_spins` is the inverse.

    Examples
    --------
    >>> m = from_spins({(1, 0): [[1, 2]]}, [[0, 0], [5]])
    >>> m.weights[1, 0].tolist(), [b.tolist() for b in m.biases]
    ([[4, 8]], [[-2, -4], [4]])
    """
    try:
        vectors = list(biases)
        layers = [len(vector) for vector in vectors]
    except TypeError:
        raise InputError(
            f"biases must be a list with a vector for each layer, got {shown(biases)}"
        ) from None
    return _substituted(Machine(layers, weights, vectors), Fraction(2), Fraction(-1))[0]


def to_spins(machine: Machine) -> Spins:
    """Return the parameters that give ±1 units the distribution of `machine`, without rounding.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> spins = to_spins(rbm([[4, 8]], [-2, -4], [4]))
    >>> spins.weights[1, 0].tolist(), [b.tolist() for b in spins.biases], spins.offset
    ([[1, 2]], [[0, 0], [5]], -2)
    """
    check_machine(machine)
    changed, constant = _substituted(machine, Fraction(1, 2), Fraction(1, 2))
    return Spins(changed.weights, changed.biases, constant)


def _substituted(machine: Machine, a: Fraction, c: Fraction) -> tuple[Machine, Exact]:
    """Return the energy in y where each unit is a y + c, as parameters and a constant."""
    arrays, scale = over_one_denominator(*machine.biases, *machine.weights.values())
    biases, blocks = arrays[: len(machine.layers)], arrays[len(machine.layers) :]
    inputs = [np.zeros(size, dtype=object) for size in machine.layers]
    for (k, l), block in zip(machine.weights, blocks, strict=True):
        inputs[k] += block.sum(axis=1)
        inputs[l] += block.sum(axis=0)
    constant = c * sum(b.sum() for b in biases) + c * c * sum(w.sum() for w in blocks)
    vectors = [(b + total * c) * (a / scale) for b, total in zip(biases, inputs, strict=True)]
    weights = [block * (a * a / scale) for block in blocks]
    if not machine.exact:
        rounded = as_floats_if_equal([*vectors, *weights], machine.biases[0].dtype)
        vectors, weights = rounded[: len(vectors)], rounded[len(vectors) :]
    changed = Machine(machine.layers, dict(zip(machine.weights, weights, strict=True)), vectors)
    return changed, simplest(-constant / scale)
