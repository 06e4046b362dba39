"""What the study measures on a small machine."""

import numpy as np

from softdeep.learning.evaluation.exact import Tally
from softdeep.learning.listing import exact_moments
from softdeep.learning.network import Network, Noise
from softdeep.learning.sampling import settled_states
from softdeep.regions.arrays import Array
from softdeep.regions.counting.count import count_regions
from softdeep.regions.counting.domains import Plane, Segment
from softdeep.regions.machines.layers import Pair
from softdeep.regions.machines.machine import Machine

SLICES = 5
CHAINS = 50
# Sokal's rule: sum the correlations up to this many times the autocorrelation time.
_WINDOW = 5


def slice_counts(machine: Machine, distinct_rows: Array) -> tuple[float, float]:
    """Return the mean exact counts on segments and on planes through rows, always the same rows."""
    rng = np.random.default_rng(0)
    # Three distinct corners of a cube are never in line.
    corners = [rng.choice(distinct_rows, 3, replace=False) for _ in range(SLICES)]
    on_segments = [count_regions(machine, Segment(p, q)).value for p, q, _ in corners]
    on_planes = [count_regions(machine, Plane(p, q, r)).value for p, q, r in corners]
    return sum(on_segments) / SLICES, sum(on_planes) / SLICES


def exact_gradient(machine: Machine, rows: Array) -> dict[Pair, Array]:
    """Return the gradient of the rows' mean log-likelihood by block, centred on their means."""
    network, tally = Network.of(machine, "float64"), Tally.of(rows)
    hidden, visible = network.hidden, tally.rows.T.astype(np.float64)
    means, products = np.zeros(len(network.bias)), np.zeros((len(network.bias),) * 2)
    shares = np.bincount(tally.places) / len(rows)
    for v, bias, share in zip(visible.T, network.hidden_bias(visible).T, shares, strict=True):
        h, hh = exact_moments(Network(hidden.layers, hidden.weights, bias[:, None]))
        x = np.concatenate([v, h])
        xx = np.outer(x, x)
        xx[len(v) :, len(v) :] = hh
        means += share * x
        products += share * xx
    model_means, model_products = exact_moments(network)
    shift = np.outer(means, means - model_means)
    gradient = products - model_products - shift - shift.T
    return {(k, l): gradient[network.spans[k], network.spans[l]] for k, l in network.weights}


def gradient_sizes(machine: Machine, rows: Array) -> list[float]:
    """Return, for each hidden layer, the root mean square gradient of its links to lower layers."""
    gradient = exact_gradient(machine, rows)
    strips = [
        np.hstack([block for (upper, _), block in gradient.items() if upper == k])
        for k in range(1, len(machine.layers))
    ]
    return [float(np.sqrt(np.square(strip).mean())) for strip in strips]


def autocorrelation_time(series: Array) -> tuple[float, bool]:
    """Return 1 + 2 Σ ρ(lag) for an array of (time, unit, chain), and whether the sum settled.

    Correlations are about each unit's mean over all chains, so chains that are stuck in different
    modes count as correlated. If the sum did not settle, the true time is likely to be longer.
    """
    length = len(series)
    spectrum = np.fft.rfft(series - series.mean(axis=(0, 2), keepdims=True), 2 * length, axis=0)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=(1, 2))
    lags = np.arange(length // 2)
    covariances = np.fft.irfft(power)[lags] / (length - lags)
    if covariances[0] <= 0:
        return float(length), False
    times = 2 * np.cumsum(covariances / covariances[0]) - 1
    settled = lags >= _WINDOW * times
    return float(times[settled.argmax() if settled.any() else -1]), bool(settled.any())


def mixing_time(machine: Machine, rows: Array, sweeps: int, seed: int) -> tuple[float, bool]:
    """Return `autocorrelation_time` of the visible units, in sweeps, for chains begun at rows."""
    network, noise = Network.of(machine), Noise(seed)
    states = settled_states(network, CHAINS, rows, sweeps // 10, noise)
    series = np.empty((sweeps, machine.n_visible, CHAINS), np.float32)
    for moment in series:
        network.sweep(states, noise)
        moment[:] = states[: machine.n_visible]
    return autocorrelation_time(series)
