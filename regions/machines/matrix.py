"""Other forms of a machine's parameters: for units that are ±1, and as one symmetric matrix."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import numpy as np

from softdeep.files import Array, Exact, InputError, Numbers, TooLargeError, shown, simplest
from softdeep.regions.arrays import as_floats_if_equal, layer_slices, over_one_denominator, to_array
from softdeep.regions.machines.architecture import MAX_WEIGHTS, Pair, check_depth, check_shape
from softdeep.regions.machines.machine import Machine, check_machine

Units = Iterable[Hashable]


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

    State 0 stands for −1. Nothing is rounded: floats give a float machine only where floats can
    hold the result. `to_spins` is the inverse.

    Parameters
    ----------
    weights, biases
        Laid out as in a Machine.

    Returns
    -------
    Machine
        Over units that are 0 or 1.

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

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    Spins
        The weights, the biases, and the constant between the two energies.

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


def to_matrix(machine: Machine) -> tuple[Array, Array]:
    """Return J and b in E(x) = − xᵀ J x / 2 − bᵀ x, with the units in order, layer after layer.

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    tuple
        The symmetric matrix J and the vector b.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> [array.tolist() for array in to_matrix(gbm(2))]
    [[[0, 1, 2], [1, 0, -2], [2, -2, 0]], [0, 0, -1]]
    """
    check_machine(machine)
    biases, spans = np.concatenate(machine.biases), layer_slices(machine.layers)
    matrix = zero_matrix(len(biases), biases.dtype)
    for (k, l), block in machine.weights.items():
        matrix[spans[k], spans[l]], matrix[spans[l], spans[k]] = block, block.T
    return matrix, biases


def zero_matrix(n_units: int, dtype: np.dtype[np.generic]) -> Array:
    """Return a matrix over so many units, or refuse one that would fill the memory."""
    if n_units**2 > MAX_WEIGHTS:
        raise TooLargeError(
            f"a matrix over {n_units:,} units has {n_units**2:,} entries; the limit is "
            f"{MAX_WEIGHTS:,}"
        )
    return np.zeros((n_units, n_units), dtype)


def from_matrix(
    matrix: Numbers,
    biases: Numbers = None,
    *,
    visible: Units,
    hidden: Iterable[Units] | None = None,
    spins: bool = False,
) -> Machine:
    """Return the machine with E(x) = − xᵀ J x / 2 − bᵀ x, so that each pair counts once.

    Parameters
    ----------
    matrix
        J, which is symmetric with a zero diagonal, and links no two visible units.
    biases
        b, which defaults to zero.
    visible
        The numbers of the visible units, in the order wanted.
    hidden
        The units of each hidden layer. By default the other units keep their order, and a new
        layer begins at each one that is linked to the current layer.
    spins
        Whether x is ±1.

    Returns
    -------
    Machine
        With the same distribution.

    Examples
    --------
    >>> from_matrix([[0, 1, 2], [1, 0, -2], [2, -2, 0]], [0, 0, -1], visible=[0])
    <Machine sdbm (1, 1, 1), exact>
    """
    couplings = to_array(matrix, "matrix")
    if couplings.ndim != 2 or couplings.shape[0] != couplings.shape[1]:
        raise InputError(f"the matrix must be square, got the shape {couplings.shape}")
    size = len(couplings)
    vector = np.zeros(size, couplings.dtype) if biases is None else to_array(biases, "biases")
    check_shape(vector.shape, (size,), "biases")
    for i, j in np.argwhere(couplings != couplings.T)[:1].tolist():
        is_half = not (np.tril(couplings).any() and np.triu(couplings).any())
        raise InputError(
            f"the matrix is not symmetric: entry ({i}, {j}) is {shown(couplings.item(i, j))} and "
            f"entry ({j}, {i}) is {shown(couplings.item(j, i))}"
            + "; if it lists each pair once, add its transpose"
            * is_half
        )
    for i in np.flatnonzero(couplings.diagonal())[:1].tolist():
        raise InputError(
            f"the diagonal must be zero, but entry ({i}, {i}) is {shown(couplings.item(i, i))}",
            "give biases on their own",
        )
    return in_layers(couplings, vector, range(size), visible, hidden, spins=spins)


def in_layers(
    matrix: Array,
    biases: Array,
    labels: Sequence[Hashable],
    visible: Units,
    hidden: Iterable[Units] | None,
    *,
    spins: bool,
) -> Machine:
    """Return the machine of a checked matrix, whose units the user knows by `labels`."""
    unplaced = {label: i for i, label in enumerate(labels)}
    layers = [_placed(visible, "visible", unplaced, labels)]
    linked = matrix != 0
    if hidden is None:
        layers += _runs(linked, list(unplaced.values()))
    else:
        groups = _listed(hidden, "hidden", len(labels))
        layers += [_placed(units, "a hidden layer", unplaced, labels) for units in groups]
        for label in islice(unplaced, 1):
            raise InputError(f"unit {shown(label)} is neither visible nor in a hidden layer")
    check_depth(len(layers) - 1)
    for k, units in enumerate(layers):
        for i, j in np.argwhere(linked[np.ix_(units, units)])[:1].tolist():
            raise _linked_inside(k, labels[units[i]], labels[units[j]])
    order, starts = np.concatenate(layers), [s.start for s in layer_slices(map(len, layers))]
    joined = np.logical_or.reduceat(linked[np.ix_(order, order)], starts, axis=0)
    pairs = np.argwhere(np.tril(np.logical_or.reduceat(joined, starts, axis=1))).tolist()
    blocks = {(k, l): matrix[np.ix_(layers[k], layers[l])] for k, l in pairs}
    vectors = [biases[units] for units in layers]
    return from_spins(blocks, vectors) if spins else Machine(map(len, layers), blocks, vectors)


def _linked_inside(layer: int, first: Hashable, second: Hashable) -> InputError:
    pair = f"{shown(first)} and {shown(second)}"
    if layer:
        return InputError(f"units {pair} are linked, and so cannot both be in layer {layer}")
    return InputError(
        f"the visible units {pair} are linked. That makes F̂ quadratic in v, and not piecewise "
        "linear, so it has no linear regions. Such links favour no hidden state: set them to 0 if "
        "you only want the regions in which each state is lowest"
    )


def _listed(units: object, name: str, n_units: int) -> list[object]:
    if isinstance(units, str | set | frozenset) or not isinstance(units, Iterable):
        raise InputError(f"{name} must be a list of units, in order, got {shown(units)}")
    return list(islice(units, n_units + 1))


def _placed(
    units: object, name: str, unplaced: dict[Hashable, int], labels: Sequence[Hashable]
) -> list[int]:
    places = []
    for unit in _listed(units, name, len(labels)):
        if isinstance(unit, bool | np.bool_) or not isinstance(unit, Hashable):
            raise InputError(f"{name} must be a list of units, and {shown(unit)} is none")
        if unit not in unplaced:
            fault = "is given twice" if unit in labels else f"is not among {shown(list(labels))}"
            raise InputError(f"{name}: unit {shown(unit)} {fault}")
        places.append(unplaced.pop(unit))
    if not places:
        raise InputError(f"{name} needs at least one unit")
    return places


def _runs(linked: Array, units: list[int]) -> list[list[int]]:
    layers: list[list[int]] = []
    for unit in units:
        if not layers or linked[unit, layers[-1]].any():
            layers.append([])
        layers[-1].append(unit)
    return layers
