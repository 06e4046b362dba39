"""Machines built from a recipe: the paper's constructions, and random draws."""

import numpy as np

from softdeep import files
from softdeep.files import Array, InputError, Numbers, Seed, TooLargeError, shown
from softdeep.regions.arrays import read_only, to_array, to_floats
from softdeep.regions.machines.architecture import (
    Architecture,
    Pair,
    check_architecture,
    check_depth,
    checked_layers,
)
from softdeep.regions.machines.machine import Machine, unchecked_machine

MAX_EXACT_WEIGHTS = 5_000_000
MAX_EXACT_BITS = 8_000_000_000


def rbm(weights: Numbers, visible_bias: Numbers = None, hidden_bias: Numbers = None) -> Machine:
    """Return the RBM with `weights` of shape (n_hidden, n_visible); biases default to zero.

    Parameters
    ----------
    weights
        Of shape (n_hidden, n_visible).
    visible_bias, hidden_bias
        Vectors, which default to zero.

    Returns
    -------
    Machine
        In floats if every number is one, and otherwise exact.

    Examples
    --------
    >>> rbm([[1, 0], [0, 1], [1, 1]], [0, 0], [0, 0, -1])
    <Machine rbm (2, 3), exact>
    """
    block = to_array(weights, "weights")
    if block.ndim != 2:
        raise InputError(f"weights must have shape (n_hidden, n_visible), got {block.shape}")
    layers = block.shape[::-1]
    biases = [
        np.zeros(size, block.dtype) if bias is None else bias
        for size, bias in zip(layers, (visible_bias, hidden_bias), strict=True)
    ]
    return Machine(layers, {(1, 0): block}, biases)


def gbm(depth: int, *, rescaled: bool = False, beta: Numbers = 1) -> Machine:
    """Return gBM(L), with L = `depth`, from Kiwaki's Algorithm 1 (SOFTDEEP). It is exact.

    With s = Σ 2^(k−1) h_k, the energy is β (−s v + s (s − 1) / 2), and the 2^L regions meet at
    v = 0, 1, …, 2^L − 2.

    Parameters
    ----------
    depth
        L, the number of hidden layers.
    rescaled
        Substitute 2^L v − 1 for v, which cuts [0, 1] into 2^L equal regions. The paper rescales
        for its figures but does not say how; this substitution is ours.
    beta
        A positive factor on the energy. It moves no region, but F shows them only from about 16.

    Returns
    -------
    Machine
        With one unit in each layer.

    Examples
    --------
    >>> {pair: w.item() for pair, w in gbm(3).weights.items()}
    {(1, 0): 1, (2, 0): 2, (2, 1): -2, (3, 0): 4, (3, 1): -4, (3, 2): -8}
    """
    return bundle(1, depth, rescaled=rescaled, beta=beta)


def bundle(
    width: int,
    depth: int,
    *,
    n_visible: int | None = None,
    rescaled: bool = False,
    beta: Numbers = 1,
) -> Machine:
    """Return Theorem 11's sDBM: M = `width` copies of gBM(L) side by side, with L = `depth`.

    Copy i is visible unit i and unit i of every hidden layer. Further visible units stay
    unconnected.

    Parameters
    ----------
    width, depth
        M and L.
    n_visible
        At least M, which is the default.
    rescaled, beta
        As in `gbm`.

    Returns
    -------
    Machine
        Exact, with 2^(ML) regions.

    Examples
    --------
    >>> bundle(2, 3, rescaled=True, beta=16)
    <Machine sdbm (2, 2, 2, 2), exact>
    """
    width, depth = files.whole_number(width, "width", least=1), files.whole_number(depth, "depth")
    n_visible = (
        width if n_visible is None else files.whole_number(n_visible, "n_visible", least=width)
    )
    factor = files.to_exact(beta, "beta")
    if factor <= 0:
        raise InputError(f"beta must be positive, got {shown(beta)}")
    check_depth(depth)
    layers = checked_layers((n_visible, *[width] * depth))
    _check_size(width * depth * n_visible + width**2 * depth * (depth - 1) // 2, 2 * depth)
    weights, biases = _softdeep(depth)
    if rescaled:
        for k in range(1, depth + 1):
            biases[k] -= weights[k][0]
            weights[k][0] *= 2**depth
    blocks: dict[Pair, Array] = {}
    copies = np.arange(width)
    for k in range(1, depth + 1):
        row = to_array([factor * w for w in weights[k]], "weights")
        first, inner = np.zeros((width, n_visible), object), np.zeros((k - 1, width, width), object)
        first[copies, copies], inner[:, copies, copies] = row[0], row[1:, None]
        blocks[k, 0] = read_only(first)
        blocks.update(((k, l), block) for l, block in enumerate(read_only(inner), start=1))
    vectors = (to_array([factor * b] * n, "biases") for b, n in zip(biases, layers, strict=True))
    return unchecked_machine(blocks, map(read_only, vectors))


def _softdeep(depth: int) -> tuple[list[list[int]], list[int]]:
    """Return Algorithm 1's ``weights[k][l]`` and ``biases[k]``."""
    weights: list[list[int]] = [[]]
    biases = [0]
    for k in range(1, depth + 1):
        x = 2 ** (k - 1)
        # The shift multiplies by x.
        weights.append([x, *(-weights[l][0] << (k - 1) for l in range(1, k))])
        biases.append(x * (1 - x) // 2)
    return weights, biases


def general_position_rbm(n_visible: int, n_hidden: int) -> Machine:
    """Return an RBM that attains Theorem 5's maximum on Rⁿ.

    Hidden unit t = 1, …, N1 has weights (1, t, …, t^(N0−1)) and bias t^N0. Every minor that could
    spoil general position is then a Vandermonde determinant, and so is not zero.

    Parameters
    ----------
    n_visible, n_hidden
        N0 and N1.

    Returns
    -------
    Machine
        Exact.

    Examples
    --------
    >>> general_position_rbm(2, 3).weights[1, 0].tolist()
    [[1, 1], [1, 2], [1, 3]]
    """
    n_visible = files.whole_number(n_visible, "n_visible", least=1)
    n_hidden = files.whole_number(n_hidden, "n_hidden")
    if n_hidden == 0:
        return Machine((n_visible,))
    _check_size(n_visible * n_hidden, n_visible * n_hidden.bit_length())
    units = range(1, n_hidden + 1)
    weights = [[t**power for power in range(n_visible)] for t in units]
    return rbm(weights, None, [t**n_visible for t in units])


def _check_size(n_weights: int, bits_each: int) -> None:
    if n_weights > MAX_EXACT_WEIGHTS or n_weights * bits_each > MAX_EXACT_BITS:
        raise TooLargeError(
            f"this construction needs {shown(n_weights)} exact weights of up to "
            f"{shown(bits_each)} bits; the limits are {MAX_EXACT_WEIGHTS:,} weights and "
            f"{MAX_EXACT_BITS:,} bits in all"
        )


def random_machine(
    architecture: Architecture,
    *,
    scale: float = 1,
    integers: bool = False,
    fan_in: bool = False,
    rng: Seed = None,
) -> Machine:
    """Return a machine with independent random biases and allowed weights.

    They are normal floats with standard deviation `scale` or, with `integers`, exact and uniform
    on −`scale`, …, `scale`.

    Parameters
    ----------
    architecture
        The layers, and the links that get a weight.
    scale, integers
        The size and the kind of the numbers.
    fan_in
        Divide each unit's weights from lower layers by the square root of their number, so that
        its input does not grow with the size of the machine. The biases stay as drawn.
    rng
        A seed or a NumPy Generator.

    Returns
    -------
    Machine
        The same for the same seed.

    Examples
    --------
    >>> random_machine(Architecture((2, 4, 4), "dbm"), rng=0)
    <Machine dbm (2, 4, 4), float64>
    """
    check_architecture(architecture)
    spread = files.whole_number(scale, "scale") if integers else files.to_exact(scale, "scale")
    if spread < 0 or (integers and spread >= 2**63):
        raise InputError(f"scale must be at least 0, and for integers below 2^63: {shown(scale)}")
    if integers and fan_in:
        raise InputError(
            "weights that are scaled by fan-in are no integers", "leave out one of the two"
        )
    random = files.generator(rng)

    def draw(shape: tuple[int, ...]) -> Array:
        if integers:
            return random.integers(-int(spread), int(spread), size=shape, endpoint=True)
        return random.normal(0.0, to_floats(np.array(spread, dtype=object)), size=shape)

    weights = {pair: np.where(m, draw(m.shape), 0) for pair, m in architecture.masks.items()}
    if fan_in:
        links = [np.zeros((size, 1)) for size in architecture.layers]
        for (k, _), mask in architecture.masks.items():
            links[k] += mask.sum(axis=1, keepdims=True)
        weights = {(k, l): w / np.sqrt(links[k].clip(1)) for (k, l), w in weights.items()}
    return Machine(architecture.layers, weights, [draw((n,)) for n in architecture.layers])
