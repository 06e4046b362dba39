"""Estimates of log Z by annealed importance sampling, forwards and in reverse."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep.learning.data.dataset import Data, rows_of, smoothed_means
from softdeep.learning.evaluation.annealing import log_weights, schedule
from softdeep.learning.listing import can_list, exact_states
from softdeep.learning.network import Network, Noise, float_type, logit, softplus
from softdeep.learning.sampling import check_size, settled_states
from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import Seed, shown, whole_number

RUNS, STEPS = 100, 20_000
_MAX_STEPS = 100_000_000
# The base must not rule out a pixel that the data happens never to set.
_SMOOTHING = 0.01


@dataclass(frozen=True)
class PartitionEstimate:
    """An estimate of log Z from `runs` chains of `steps` sweeps each.

    Attributes
    ----------
    interval
        Three standard errors of the mean weight, on the scale of log Z; one end is infinite if
        they reach zero. It shows the scatter of these runs, and not any mode that they all missed.
    effective_sample_size
        (Σ w)² / Σ w², between 1 and `runs`.
    start
        ``"base"`` for a forward run. A reverse run starts from ``"exact samples"``, or else from
        ``"chains"`` whose mixing nobody can vouch for.
    """

    log_partition: float
    interval: tuple[float, float]
    effective_sample_size: float
    runs: int
    steps: int
    base: str
    start: str


def check_effort(runs: int, steps: int, base: str) -> None:
    """Refuse arguments that AIS cannot run with."""
    whole_number(runs, "runs", least=2)
    if whole_number(steps, "steps", least=1) > _MAX_STEPS:
        raise TooLargeError(f"steps may be {_MAX_STEPS:,} at most, got {shown(steps)}")
    if not isinstance(base, str) or base not in ("data", "uniform"):
        raise InputError(f"base must be 'data' or 'uniform', got {shown(base)}")


def estimate_log_partition(
    machine: Machine,
    data: Data | None = None,
    *,
    runs: int = RUNS,
    steps: int = STEPS,
    base: str = "data",
    reverse: bool = False,
    dtype: Any = "float32",
    rng: Seed = None,
) -> PartitionEstimate:
    """Estimate log Z by AIS, for any pattern of links, skip connections included.

    The forward estimate of Z is unbiased, so that of log Z tends to be too low, and exceeds the
    truth by t with probability at most exp(−t). The `reverse` estimate tends to be too high in
    the same sense, but only if it starts from exact samples, which small machines allow. Larger
    ones start from chains run for a tenth of `steps` from rows of `data`: a check, not a bound.

    Parameters
    ----------
    data, base
        The path starts from independent units: visible ones at their rates in `data` (a Dataset's
        training rows), or with ``base="uniform"`` or no data, fair coins. Data is far safer.

    Examples
    --------
    >>> from softdeep import regions
    >>> machine = regions.gbm(3)
    >>> low, high = estimate_log_partition(machine, steps=200, rng=0).interval
    >>> low < regions.log_partition(machine) < high
    True
    """
    check_effort(runs, steps, base)
    network, noise = Network.of(machine, float_type(dtype)), Noise(rng)
    check_size(network, runs)
    rows = None if data is None else rows_of(data, "train", machine.n_visible)
    biases = np.zeros_like(network.bias)
    if rows is None:
        base = "uniform"
    elif base == "data":
        biases[: machine.n_visible, 0] = logit(smoothed_means(rows, _SMOOTHING))
    if not reverse:
        start, states = "base", noise.independent(biases, runs)
    elif can_list(network):
        start, states = "exact samples", exact_states(network, runs, noise)
    else:
        start, states = "chains", settled_states(network, runs, rows, -(-steps // 10), noise)
    sign, stage = (-1, "reverse AIS") if reverse else (1, "AIS")
    weights = log_weights(network, biases, states, schedule(steps)[::sign], noise, stage)
    *log_ratios, effective = summary(weights)
    log_base = float(softplus(biases.astype(np.float64)).sum())
    value, *ends = (log_base + sign * ratio for ratio in log_ratios)
    interval = min(ends), max(ends)
    return PartitionEstimate(value, interval, effective, int(runs), int(steps), base, start)


def summary(log_weights: Array) -> tuple[float, float, float, float]:
    """Return the logs of the mean weight and of its 3σ ends, and the effective sample size."""
    weights = np.exp(log_weights - log_weights.max())
    log_mean = float(log_weights.max() + np.log(weights.mean()))
    reach = float(3 * weights.std(ddof=1) / (weights.mean() * math.sqrt(len(weights))))
    low = log_mean + math.log1p(-reach) if reach < 1 else -math.inf
    effective = float(weights.sum() ** 2 / np.square(weights).sum())
    return log_mean, low, log_mean + math.log1p(reach), effective
