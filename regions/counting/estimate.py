"""Regions found by annealing at random points. Nothing here is exact or a bound."""

import math
from dataclasses import dataclass

import numpy as np

from softdeep.files import Array, report_progress
from softdeep.regions.arrays import layer_slices, states_at, to_floats
from softdeep.regions.counting.domains import Chart, Domain, Points, Triangle, is_finite
from softdeep.regions.display import Tabulated
from softdeep.regions.energies import in_float_range
from softdeep.regions.machines import Machine, Quadratic

_SWEEPS = 40
_POOLINGS = 2


@dataclass(frozen=True)
class RegionEstimate(Tabulated):
    """An estimate of the number of regions; it is neither exact nor a bound.

    Attributes
    ----------
    estimate
        `observed`, plus Chao's estimate of the regions that the sample missed, and never more than
        a proven upper bound. Small regions are rarely hit, so it tends to be low.
    observed
        The distinct pieces that were the lowest found at some sampled point.
    coverage
        The share of sampled points whose piece was found at another point too. Near 0, the
        estimate measures the sample and not the machine.
    """

    estimate: float
    observed: int
    coverage: float
    samples: int
    _properties = ("sample_limited",)

    @property
    def sample_limited(self) -> bool:
        """Whether most sampled points had a piece to themselves."""
        return self.coverage < 0.5


def sampled_pieces(
    machine: Machine, domain: Domain, samples: int, random: np.random.Generator
) -> tuple[RegionEstimate, Array, Array, Array]:
    """Return the estimate, and for each state seen a row of its bits, its piece and a point.

    Pieces and points are in the domain's coordinates.
    """
    chart = Chart.of(domain, machine.n_visible)
    with np.errstate(all="ignore"):
        score = chart.restrict(Quadratic.of(machine).converted(to_floats))[0]
        if is_finite(domain):
            points, n_points = _distinct_points(domain, chart.dimension, samples, random)
        else:
            points, n_points = _sample(score, domain, chart, samples, random), math.inf
        annealer = _Annealer(machine, score, in_float_range(points @ score.slopes.T + score.bias))
        states = annealer.anneal(random)
        for _ in range(_POOLINGS):
            states = annealer.descend(annealer.pooled(states))
        states = annealer.pooled(states)
        _, first, sizes = np.unique(
            np.packbits(states > 0, axis=1), axis=0, return_index=True, return_counts=True
        )
        seen = states[first]
        slopes = seen @ score.slopes + score.visible_bias
        pieces = -np.column_stack([slopes, seen @ score.bias + _pair_scores(score, seen)])
    return _extrapolated(sizes, n_points, 1 << machine.n_hidden), seen, pieces, points[first]


def _extrapolated(sizes: Array, n_points: float, n_states: int) -> RegionEstimate:
    """Return the estimate from the number of points at which each state was the best.

    Chao and Lin's term for sampling without replacement takes it down to what was seen as the
    sample grows to all `n_points`.
    """
    samples = int(sizes.sum())
    once, twice = int((sizes == 1).sum()), int((sizes == 2).sum())
    seen = samples / n_points
    missed = (
        (1 - seen) * once * (once - 1) / (2 * (twice + 1) * (1 - seen) + seen * once)
        if seen < 1
        else 0
    )
    return RegionEstimate(
        float(min(len(sizes) + missed, n_states)), len(sizes), 1 - once / samples, samples
    )


def _distinct_points(
    domain: Domain, dimension: int, size: int, random: np.random.Generator
) -> tuple[Array, float]:
    """Return up to `size` distinct points of a finite domain, and how many it has."""
    if isinstance(domain, Points):
        rows = to_floats(domain.rows) + 0.0
        places = list({row.tobytes(): i for i, row in enumerate(rows)}.values())
        return rows[random.permutation(places)[:size]], len(places)
    if dimension > 62:
        return 1.0 * random.integers(2, size=(size, dimension)), math.inf
    numbers = random.choice(1 << dimension, min(size, 1 << dimension), replace=False)
    return 1.0 * states_at(dimension, numbers), 1 << dimension


def _pair_scores(score: Quadratic, states: Array) -> Array:
    on = states[:, score.coupled]
    return np.asarray((on @ score.couplings * on).sum(axis=1) / 2)


def _sample(
    score: Quadratic, domain: Domain, chart: Chart, size: int, random: np.random.Generator
) -> Array:
    shape = size, chart.dimension
    if chart.bounds:
        low, high = to_floats(np.array(chart.bounds, dtype=object)).T
        x = np.asarray(low + (high - low) * random.random(shape))
        # The half of the square outside a triangle is its mirror image.
        return np.where(isinstance(domain, Triangle) & (x.sum(axis=1, keepdims=True) > 1), 1 - x, x)
    # A Cauchy distribution, at the distance where the visible weights match the other inputs.
    scale = np.sqrt(((score.bias**2).sum() + (score.couplings**2).sum()) / (score.slopes**2).sum())
    x = random.normal(size=shape) / abs(random.normal(size=(size, 1)))
    return np.asarray(x * (scale if 0 < scale < np.inf else 1))


class _Annealer:
    """Looks for the best state at each row of `fields`, a whole layer at a time."""

    def __init__(self, machine: Machine, score: Quadratic, fields: Array) -> None:
        self._score, self._fields = score, fields
        units = np.arange(machine.n_hidden)
        self._layers = [
            (span, score.between(score.coupled, units[span]))
            for span in layer_slices(machine.layers[1:])
        ]

    def _sweep(self, states: Array, noise: Array) -> None:
        for span, links in self._layers:
            inputs = self._fields[:, span] + states[:, self._score.coupled] @ links
            states[:, span] = inputs > noise[:, span]

    def anneal(self, random: np.random.Generator) -> Array:
        states, links = 1.0 * (self._fields > 0), self._score.couplings
        if len(links):
            hottest = np.sqrt((links**2).sum(axis=1).mean()) / 2
            for done, temperature in enumerate(hottest * np.geomspace(1, 0.02, _SWEEPS), start=1):
                self._sweep(states, temperature * random.logistic(size=states.shape))
                report_progress("annealing", done / _SWEEPS)
        return self.descend(states)

    def descend(self, states: Array) -> Array:
        for _ in range(_SWEEPS):
            before = states.copy()
            self._sweep(states, np.zeros((1, states.shape[1])))
            if np.array_equal(before, states):
                break
        return states

    def pooled(self, states: Array) -> Array:
        """Give each point the best of all the states, so that a missed minimum is no new piece."""
        found = states[np.unique(np.packbits(states > 0, axis=1), axis=0, return_index=True)[1]]
        pairs = _pair_scores(self._score, found)
        chunks = np.array_split(self._fields, len(states) * len(found) // 4_000_000 + 1)
        return np.vstack([found[(chunk @ found.T + pairs).argmax(axis=1)] for chunk in chunks])
