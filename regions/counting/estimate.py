"""A sampled figure for machines that are too large to count. Nothing here is exact or a bound."""

import math
from dataclasses import dataclass

import numpy as np

from softdeep.files import Array, Seed, TooLargeError, generator, report_progress, whole_number
from softdeep.regions.arrays import layer_slices, to_floats
from softdeep.regions.counting.domains import (
    Chart,
    Domain,
    Points,
    Triangle,
    check_domain,
    is_finite,
)
from softdeep.regions.display import Tabulated
from softdeep.regions.energies import in_float_range
from softdeep.regions.machines import Machine, Quadratic, check_machine

MAX_ENTRIES = 100_000_000
_SWEEPS = 40
_POOLINGS = 2


@dataclass(frozen=True)
class RegionEstimate(Tabulated):
    """An estimate of the number of regions; it is neither exact nor a bound.

    Attributes
    ----------
    estimate
        `observed`, plus Chao's estimate of the regions that the sample missed. Small regions are
        rarely hit, so it tends to be low.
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


def estimate_regions(
    machine: Machine, domain: Domain = "space", *, samples: int = 2000, rng: Seed = None
) -> RegionEstimate:
    """Estimate the number of regions from the states that annealing finds at random points.

    Points are uniform on a bounded domain and heavy-tailed on an unbounded one. Annealing can miss
    the true minimiser, and ties are ignored. Use `count_regions` whenever it finishes.

    Parameters
    ----------
    machine, domain
        As in `count_regions`.
    samples, rng
        How many points to draw, and a seed or a Generator for them.

    Returns
    -------
    RegionEstimate
        Neither exact nor a bound.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> estimate_regions(gbm(3, rescaled=True), "box", rng=0).estimate
    8.0
    """
    check_machine(machine)
    check_domain(domain, machine.n_visible)
    samples, random = whole_number(samples, "samples", least=2), generator(rng)
    if samples * max(sum(machine.layers), samples // 100) > MAX_ENTRIES:
        raise TooLargeError(f"{samples:,} samples are too many for this machine", "ask for fewer")
    return sampled_pieces(machine, domain, samples, random)[0]


def sampled_pieces(
    machine: Machine, domain: Domain, samples: int, random: np.random.Generator
) -> tuple[RegionEstimate, Array, Array, Array]:
    """Return the estimate, and for each state seen a row of its bits, its piece and a point.

    Pieces and points are in the domain's coordinates.
    """
    chart = Chart.of(domain, machine.n_visible)
    with np.errstate(all="ignore"):
        score = chart.restrict(Quadratic.of(machine).converted(to_floats))[0]
        points = _sample(score, domain, chart, samples, random)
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
    return _extrapolated(machine, domain, sizes), seen, pieces, points[first]


def _extrapolated(machine: Machine, domain: Domain, sizes: Array) -> RegionEstimate:
    """Return the estimate from the number of points at which each state was the best."""
    samples = int(sizes.sum())
    once, twice = int((sizes == 1).sum()), int((sizes == 2).sum())
    estimate = len(sizes) + once * (once - 1) / (2 * (twice + 1))
    n_points = len(domain.rows) if isinstance(domain, Points) else 1 << machine.n_visible
    if isinstance(domain, Points) and samples == n_points:
        estimate = len(sizes)
    most = min(1 << machine.n_hidden, n_points if is_finite(domain) else math.inf)
    return RegionEstimate(float(min(estimate, most)), len(sizes), 1 - once / samples, samples)


def _pair_scores(score: Quadratic, states: Array) -> Array:
    on = states[:, score.coupled]
    return np.asarray((on @ score.couplings * on).sum(axis=1) / 2)


def _sample(
    score: Quadratic, domain: Domain, chart: Chart, size: int, random: np.random.Generator
) -> Array:
    shape = size, chart.dimension
    if isinstance(domain, Points):
        return to_floats(domain.rows[random.permutation(len(domain.rows))[:size]])
    if domain == "cube":
        return 1.0 * random.integers(2, size=shape)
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
