"""The hidden units in floats, as the kernels of the search take them."""

from typing import NamedTuple

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.problem import Problem
from softdeep.regions.counting.kernels.farkas import EPS
from softdeep.regions.counting.kernels.jit import helper
from softdeep.regions.counting.kernels.simplex import Program


class Units(NamedTuple):
    """Float parameters of the units.

    ``offsets[x, i]`` is the constant of unit i's row when it has value x and all others are off.
    It is raised by more than adding the couplings in floats can lose, so the rows that the kernels
    build never cut off more than the true ones. Small integers need no such margin, and get none.
    ``rows_before[i]`` counts the walls, and the units before i that have a slope.
    """

    slopes: Array
    scales: Array
    couplings: Array
    offsets: Array
    rows_before: Array
    coupled: Array


def float_units(problem: Problem) -> tuple[Units, float]:
    """Return the units of `problem`, and a typical distance to cap the programs' depth with."""
    slopes = np.ascontiguousarray(problem.slopes, dtype=np.float64)
    couplings = np.ascontiguousarray(problem.couplings, dtype=np.float64)
    bias = problem.bias.astype(np.float64)
    norms = np.hypot.reduce(abs(slopes), axis=1, initial=0)
    sloped = norms > 0
    reach = abs(bias) + abs(couplings).sum(axis=1)
    margins = np.where(reach < 2.0**51, 0, np.ceil(2 * (len(bias) + 4) * EPS * reach))
    # A unit without a slope is off on a tie, and in integers −c ≥ 0 is −c + 1 > 0.
    offsets = np.array([-bias + ~sloped, bias]) + margins
    rows_before = len(problem.walls) + np.concatenate([[0], np.cumsum(sloped)])
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=sloped)
    distances = (reach * scales)[sloped & (reach > 0)]
    cap = float(np.sort(distances)[len(distances) // 2]) if len(distances) else 1.0
    coupled = np.asarray(couplings.any(axis=1))
    return Units(slopes, scales, couplings, offsets, rows_before, coupled), cap


@helper
def write_slope(units: Units, unit: int, value: int, lp: Program) -> None:
    """Write the slope of the row which says that flipping `unit` from `value` loses."""
    if units.scales[unit] > 0:
        row, sign = units.rows_before[unit], 2.0 * value - 1.0
        for j in range(units.slopes.shape[1]):
            lp.rows[row, j] = sign * units.slopes[unit, j]
        lp.scales[row] = units.scales[unit]
        lp.labels[row] = units.rows_before[0] + unit


@helper
def flip_constant(units: Units, state: Array, unit: int) -> float:
    """Return an upper bound on the constant of that row, for a whole `state`."""
    total = 0.0
    for other in range(len(state) if units.coupled[unit] else 0):
        total += units.couplings[unit, other] * state[other]
    return float(units.offsets[1, unit] + total if state[unit] else units.offsets[0, unit] - total)
