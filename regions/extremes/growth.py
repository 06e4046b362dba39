"""Grow a machine with one visible unit by faint units, each of which cuts many of its regions.

A unit with small enough weights moves no region. Its threshold is affine in its neighbours' values,
so it can fall inside a different region for each of their states.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import count, pairwise

import numpy as np

from softdeep.files import Array, approximately
from softdeep.regions.counting import RegionCount

_DRAWS = 2000


@dataclass(frozen=True)
class Cut:
    """The threshold (`offsets` · (neighbours, 1) + t) / `scale` lies inside `gain` regions.

    It does so for every t from 0 to 1.
    """

    offsets: Array
    scale: int
    gain: int


def best_cut(regions: RegionCount, axis: int, neighbours: Array, known: Array) -> Cut:
    """Return a threshold that cuts many regions. Floats propose it, and fractions count them.

    Only the visible unit `axis` has weights. `neighbours` are hidden units, numbered from 0.
    `known` has rows of exact offsets; a threshold just past each of them is tried too.
    """
    ordered = sorted(regions.regions, key=lambda region: region.slope, reverse=True)
    ends = [
        Fraction(b.intercept - a.intercept) / (a.slope[axis] - b.slope[axis])
        for a, b in pairwise(ordered)
    ]
    span = ends[-1] - ends[0] + 1
    low, high = np.array([ends[0] - span, *ends]), np.array([*ends, ends[-1] + span])
    states = np.array([[*np.array(region.state)[neighbours], 1] for region in ordered], dtype=int)

    def gain(offsets: Array, room: Fraction = Fraction(0)) -> int:
        thresholds = states @ offsets
        return int(((low < thresholds) & (thresholds + room < high)).sum())

    past = known.copy()
    past[:, -1] += min(high - low) / 2
    best = max([*past, _drawn(states, approximately(low), approximately(high))], key=gain)
    most = gain(best)
    rounded = ((np.array([round(x * 2**n) for x in best], object), 2**n) for n in count())
    offsets, scale = next(
        (x, n) for x, n in rounded if gain(x / Fraction(n), Fraction(1, n)) >= most
    )
    return Cut(offsets, scale, most)


def _drawn(states: Array, low: Array, high: Array) -> Array:
    """Return the best of many thresholds through random points of random regions."""
    random = np.random.default_rng(0)
    chosen = random.integers(len(states), size=(_DRAWS, states.shape[1]))
    points = low[chosen] + (high - low)[chosen] * random.uniform(0.05, 0.95, chosen.shape)
    offsets = (np.linalg.pinv(states[chosen]) @ points[:, :, None])[:, :, 0]
    thresholds, margin = offsets @ states.T, (high - low) / 100
    gains = ((low + margin < thresholds) & (thresholds < high - margin)).sum(axis=1)
    return np.array(list(map(Fraction, offsets[gains.argmax()])))
