"""Bounds on the regions of ReLU networks, and networks that attain them."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting import most_chambers
from softdeep.regions.machines import ReluNetwork


def serra_bound(n_inputs: int, widths: Sequence[int]) -> int:
    """Return the bound of Serra, Tjandraatmadja and Ramalingam, for slope 0 and no skips.

    It is the sum of Π C(n_l, j_l) over 0 ≤ j_l ≤ min(n_0, n_1 − j_1, …, n_(l−1) − j_(l−1), n_l).

    Examples
    --------
    >>> serra_bound(1, [3, 3]), serra_bound(1, [1, 1, 1]), serra_bound(2, [2, 2])
    (16, 4, 11)
    """
    by_rank = Counter({n_inputs: 1})
    for n in widths:
        before, by_rank = by_rank, Counter()
        for rank, count in before.items():
            for j in range(min(rank, n) + 1):
                by_rank[min(rank, n - j)] += count * math.comb(n, j)
    return by_rank.total()


def layerwise_bound(n_inputs: int, widths: Sequence[int]) -> int:
    """Return a bound for any skips and slope: a layer cuts each cell as hyperplanes do."""
    return math.prod(most_chambers(n, n_inputs) for n in widths)


def zigzag_folds(width: int, *, skips: bool = False) -> int:
    """Return how many times a layer of `zigzag_network` maps [0, 1] onto itself."""
    return width + (skips or width >= 3)


def zigzag_network(widths: Sequence[int], *, skips: bool = False) -> ReluNetwork:
    """Return a network with one input, and at least Π `zigzag_folds` linear regions.

    A layer of n units maps [0, 1] onto itself n + 1 times. Its leftmost slope comes through a
    skip connection or, without one, from turning the third unit round. With neither, a unit has to
    give that slope, which leaves n times.
    """
    weights: dict[tuple[int, int], Array] = {}
    biases = []
    # The last zigzag, as weights on some layers and a constant.
    terms, constant = {0: np.ones(1, object)}, Fraction(0)
    for k, n in enumerate(widths, start=1):
        knots, signs = np.arange(1, n + 1).astype(object), np.ones(n, object)
        jumps, length = 2 * (-1) ** knots, Fraction(n + 1)
        folds = zigzag_folds(n, skips=skips)
        if folds == n:
            knots, jumps, length = knots - 1, np.array([1, -2][:n], object), Fraction(n)
        elif not skips:
            # The first stretch is half as long and twice as steep.
            knots, length = knots - Fraction(1, 2), length - Fraction(1, 2)
            jumps[0], signs[2] = -3, -1
        weights |= {(k, l): np.outer(signs * length, term) for l, term in terms.items()}
        biases.append(signs * (length * constant - knots))
        terms = {l: length * term for l, term in terms.items() if skips} | {k: jumps}
        constant = length * constant if skips else Fraction(5 * (folds > n))
    weights |= {(len(widths) + 1, l): term[None] for l, term in terms.items()}
    return ReluNetwork((1, *widths, 1), weights, [*biases, [constant]])


def folding_network(widths: Sequence[int], normals: Array, offsets: Array) -> ReluNetwork:
    """Return the network of Montúfar, Pascanu, Cho and Bengio, without skips.

    Each layer in `widths` folds every side of the unit box onto itself ⌊n / n_0⌋ times. One more
    layer then cuts the box by the hyperplanes ``normals @ x + offsets``.
    """
    d, weights, biases = normals.shape[1], {}, []
    folded = np.eye(d, dtype=int).astype(object)
    for k, n in enumerate(widths, start=1):
        folds = n // d
        block, bias = np.zeros((n, folded.shape[1]), object), np.zeros(n, object)
        again = np.zeros((d, n), object)
        for unit in range(folds * d):
            axis, knot = divmod(unit, folds)
            block[unit], bias[unit] = folds * folded[axis], -knot
            again[axis, unit] = 2 * (-1) ** knot if knot else 1
        weights[k, k - 1], folded = block, again
        biases.append(bias)
    last = len(widths) + 1
    weights[last, last - 1] = normals @ folded
    # No two sets of these have one sum, which keeps the slopes of the cells apart.
    weights[last + 1, last] = np.array([[101**i for i in range(len(normals))]], dtype=object)
    return ReluNetwork((d, *widths, len(normals), 1), weights, [*biases, offsets, [0]])
