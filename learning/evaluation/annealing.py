"""The path from independent units to a machine, and the importance weights along it.

At inverse temperature β the score is β × (−E(x)) + (1 − β) × base·x. A set of mutually unlinked
layers is summed out: one layer of a full sDBM, and every second layer of a DBM.
"""

from itertools import pairwise

import numpy as np

from softdeep.learning.network import Network, Noise, sigmoid, softplus
from softdeep.regions.arrays import Array
from softdeep.regions.progress import report_progress

# Up to here the series in `softplus_gain` errs by under 2e-8 a unit, less than float32 rounds.
_SERIES_UP_TO = 0.01


def schedule(steps: int) -> Array:
    """Return β from 0 to 1, in steps that shrink towards 1, where chains mix most slowly."""
    fractions = np.linspace(0, 1, steps + 1)
    return fractions * (1.75 - 0.75 * fractions)


def _column_dots(left: Array, right: Array) -> Array:
    dots: Array = np.einsum("ij,ij->j", left, right)
    return dots


def softplus_gain(inputs: Array, changes: Array) -> Array:
    """Return the column sums of softplus(inputs) − softplus(inputs − changes).

    On a long path the two are nearly equal, and their difference in float32 would be mostly
    rounding. Its series p d − p (1 − p) d² / 2, with p = sigmoid(inputs), has no such fault.
    """
    if max(changes.max(), -changes.min()) > _SERIES_UP_TO or inputs.dtype != np.float32:
        gains: Array = (softplus(inputs) - softplus(inputs - changes)).sum(axis=0)
        return gains
    first = sigmoid(inputs)
    first *= changes
    second = _column_dots(first, changes) - _column_dots(first, first)
    series: Array = first.sum(axis=0) - second / 2
    return series


def log_weights(
    network: Network, base: Array, states: Array, betas: Array, noise: Noise, stage: str
) -> Array:
    """Carry `states`, drawn at ``betas[0]``, along the path; return each chain's log weight.

    The mean of the weights estimates Z(betas[-1]) / Z(betas[0]) without bias, in either direction.
    """
    spans, excess = network.spans, network.bias - base
    total = np.zeros(states.shape[1])
    # A listed layer's links to the listed layers below it score the state as well as draw it.
    below = {
        k: {l for l in network.listed if l < k} & network.links[k].keys() for k in network.listed
    }
    others = {k: network.links[k].keys() - below[k] for k in network.listed}
    scores = np.zeros_like(total)
    for k in network.listed:
        scores += _column_dots(
            network.field(k, states, below[k]) + excess[spans[k]], states[spans[k]]
        )
    for done, (before, beta) in enumerate(pairwise(betas.tolist()), start=1):
        thresholds = noise.logistic(states)
        total += (beta - before) * scores
        # The weights forget the summed layers, so those must be redrawn before any other.
        for k in network.summed:
            slopes = network.field(k, states)
            slopes += excess[spans[k]]
            inputs = beta * slopes
            inputs += base[spans[k]]
            slopes *= beta - before
            total += softplus_gain(inputs, slopes)
            np.greater(inputs, thresholds[spans[k]], out=states[spans[k]])
        scores = np.zeros_like(total)
        for k in network.listed:
            own = excess[spans[k]]
            own = network.field(k, states, below[k]) + own if below[k] else own
            inputs = network.field(k, states, others[k])
            inputs += own
            inputs *= beta
            inputs += base[spans[k]]
            np.greater(inputs, thresholds[spans[k]], out=states[spans[k]])
            scores += (
                _column_dots(own, states[spans[k]]) if below[k] else own[:, 0] @ states[spans[k]]
            )
        report_progress(stage, done / (len(betas) - 1))
    return total
