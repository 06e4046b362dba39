"""Typical counts: random models of each kind, random slices, and means with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from statistics import mean, stdev

import numpy as np

from softdeep.files import Array, InputError, Seed, generator
from softdeep.regions.arrays import is_exact
from softdeep.regions.counting import Plane, Segment, Triangle, count_regions
from softdeep.regions.machines import (
    Architecture,
    Machine,
    ReluNetwork,
    random_machine,
    random_network,
)

NETWORK_KINDS = ("relu", "relu-skips")
SLICES: dict[str, type[Segment | Triangle | Plane]] = {
    "segment": Segment,
    "triangle": Triangle,
    "plane": Plane,
}
DRAWS = 12


@dataclass(frozen=True)
class Mean:
    """A mean of `size` independent values, and the half-width of Student's 95% interval.

    They are decimals, for a count may be too large for a float. One value has no `margin`.
    """

    value: Decimal
    margin: Decimal | None
    size: int

    @classmethod
    def of(cls, values: Sequence[int | Decimal]) -> "Mean":
        """Return the mean of some finite values."""
        from scipy.special import stdtrit  # Slow to import.

        rounded, n = [+Decimal(value) for value in values], len(values)
        if n == 1:
            return cls(rounded[0], None, 1)
        return cls(mean(rounded), stdev(rounded) * Decimal(stdtrit(n - 1, 0.975) / n**0.5), n)

    @property
    def interval(self) -> tuple[Decimal, Decimal]:
        """Its two ends, which are the value itself if there is no margin."""
        return self.value - (self.margin or 0), self.value + (self.margin or 0)

    def __str__(self) -> str:
        return f"{self.value:.1f}" + ("" if self.margin is None else f" ± {self.margin:.1f}")


def random_model(
    kind: str,
    layers: Sequence[int],
    *,
    scale: float = 1,
    integers: bool = False,
    fan_in: bool = False,
    coupling_scale: float = 1,
    bias_scale: float = 1,
    negative_slope: float = 0,
    rng: Seed = None,
) -> Machine | ReluNetwork:
    """Return a random machine or a network, with these inputs and hidden layers.

    An RBM has all the hidden units in one layer, and a network has one output besides.
    `coupling_scale` multiplies every weight but those from the inputs.
    """
    drawn: Machine | ReluNetwork
    if kind in NETWORK_KINDS:
        skips = kind != "relu"
        drawn = random_network((*layers, 1), skips=skips, scale=scale, integers=integers, rng=rng)
    else:
        shape = Architecture(
            (layers[0], sum(layers[1:])) if kind == "rbm" and layers[1:] else layers, kind
        )
        drawn = random_machine(shape, scale=scale, integers=integers, fan_in=fan_in, rng=rng)
    weights = {
        (k, l): _scaled(w, coupling_scale if l else 1) for (k, l), w in drawn.weights.items()
    }
    biases = [_scaled(vector, bias_scale) for vector in drawn.biases]
    if kind in NETWORK_KINDS:
        return ReluNetwork(drawn.layers, weights, biases, Fraction(repr(negative_slope)))
    return Machine(drawn.layers, weights, biases)


def _scaled(array: Array, factor: float) -> Array:
    """Return a multiple. Integers are multiplied by the decimal as written, which keeps ties."""
    return np.asarray(array * (Fraction(repr(factor)) if is_exact(array) else factor))


def random_slice(
    shape: str, n_visible: int, rows: Array | None = None, *, rng: Seed = None
) -> Segment | Triangle | Plane:
    """Return one of `SLICES` through random `rows` of bits, or through standard normal points.

    The rows are drawn without replacement, and one that equals an earlier one is passed over.
    Three distinct rows of bits never lie on a line.
    """
    size, random = 2 if shape == "segment" else 3, generator(rng)
    if n_visible < size - 1:
        raise InputError(f"a {shape} needs at least 2 visible units")
    if rows is None:
        return SLICES[shape](*random.normal(size=(size, n_visible)))
    distinct: dict[bytes, Array] = {}
    for index in random.permutation(len(rows)):
        distinct[rows[index].tobytes()] = rows[index]
        if len(distinct) == size:
            return SLICES[shape](*distinct.values())
    raise InputError(f"a {shape} needs {size} distinct rows, and the data has {len(distinct)}")


@cache
def typical_count(kind: str, layers: tuple[int, ...], coupling_scale: float = 1) -> Mean:
    """Return the mean count on the whole space, over `DRAWS` models scaled by fan-in."""
    models = (
        random_model(kind, layers, fan_in=True, coupling_scale=coupling_scale, rng=seed)
        for seed in range(DRAWS)
    )
    return Mean.of([count_regions(model).value for model in models])
