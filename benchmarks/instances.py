"""The machines and arrangements that are timed. Each is the same on every run."""

from itertools import product

import numpy as np

from softdeep import regions


def gaussian(layers: tuple[int, ...]) -> regions.Machine:
    """Standard normal parameters on every pair of layers."""
    return regions.random_machine(regions.Architecture(layers), rng=0)


def integer(layers: tuple[int, ...], size: int) -> regions.Machine:
    """Integer parameters from −size to size."""
    return regions.random_machine(regions.Architecture(layers), scale=size, integers=True, rng=0)


def coupled_pair(depth: int) -> regions.Machine:
    """Two gBM(depth), with float couplings of about 0.05 between them."""
    machine, random = regions.bundle(2, depth), np.random.default_rng(0)
    weights = {
        (k, l): block + (1 - np.eye(2)) * random.normal(0, 0.05, (2, 2))
        for (k, l), block in machine.weights.items()
        if l > 0
    }
    return machine.replace(weights=weights)


def unequal_gbm(depth: int) -> regions.Machine:
    """A gBM whose visible weights exceed 2^40 and have distinct subset sums."""
    a = [2**40 * 2**k + 3**k for k in range(depth)]
    weights = {(k + 1, 0): [[x]] for k, x in enumerate(a)}
    weights |= {(k + 1, l + 1): [[-a[k] * a[l]]] for k in range(depth) for l in range(k)}
    return regions.Machine([1] * (depth + 1), weights, [[0], *([-x * (x - 1) // 2] for x in a)])


def random_hyperplanes() -> list[tuple[int, ...]]:
    """Forty rows (a, c) in five dimensions, with integers from −100 to 100."""
    return list(map(tuple, np.random.default_rng(0).integers(-100, 101, (40, 6)).tolist()))


def resonance(n: int) -> list[tuple[int, ...]]:
    """c·x = 0 for every non-zero 0/1 vector c."""
    return [(*c, 0) for c in product((0, 1), repeat=n) if any(c)]


def threshold(n: int) -> list[tuple[int, ...]]:
    """x_0 + c·x = 0 for every 0/1 vector c."""
    return [(1, *c, 0) for c in product((0, 1), repeat=n)]
