"""The quantities of Kiwaki's Theorem 2, each measured from the minimising state.

Measuring from there keeps them accurate when the other states' share is far below rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep.files import Array, Numbers, Seed, generator, whole_number
from softdeep.regions.arrays import Batch, to_floats
from softdeep.regions.display import Tabulated
from softdeep.regions.energies.enumeration import Enumeration, Part, in_float_range, log_sum_exp
from softdeep.regions.energies.minimum import Minimiser
from softdeep.regions.energies.states import energy
from softdeep.regions.machines import Machine, Quadratic, check_machine

_MAX_SWEEPS, _RESTARTS = 1000, 4
# Stopping early costs only tightness: every product distribution bounds F from above.
_SETTLED = 1e-10


@dataclass(frozen=True)
class FreeEnergyBounds(Tabulated):
    """Theorem 2's chain, lower_bound ≤ free_energy ≤ mean_field ≤ hard_min, and E_res.

    Each field is a float, or an array with a float for each row of a batch.

    Attributes
    ----------
    lower_bound
        F̂ − exp(F̂ − E_res).
    mean_field
        The least mean-field free energy that was found. It bounds F from above, but a lower
        optimum may exist.
    residual_energy
        E_res = −ln Σ exp(−E) over all hidden states but one minimiser; ∞ with no hidden unit.
    """

    lower_bound: Any
    free_energy: Any
    mean_field: Any
    hard_min: Any
    residual_energy: Any


def free_energy_bounds(
    machine: Machine, v: Numbers, *, restarts: int = _RESTARTS, rng: Seed = 0
) -> FreeEnergyBounds:
    """Return F, F̂, E_res, the lower bound and the mean-field F_MF of Theorem 2 at `v`.

    Mean field starts at the minimising state, which is what guarantees F_MF ≤ F̂, and at `restarts`
    random points; the best result is kept.

    Parameters
    ----------
    machine, v
        As in `free_energy`.
    restarts, rng
        How many random starts mean field gets, and their seed.

    Returns
    -------
    FreeEnergyBounds
        Each field is a float, or an array for a batch.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> bounds = free_energy_bounds(rbm([[0]]), [0])
    >>> bounds.lower_bound, round(bounds.free_energy, 4), bounds.hard_min
    (-1.0, -0.6931, 0.0)
    """
    check_machine(machine)
    batch = Batch(v, machine.n_visible)
    starts = generator(rng).random((whole_number(restarts, "restarts"), machine.n_hidden))
    enumeration = Enumeration(
        Quadratic.of(machine), len(batch.rows), "bounding F", every_state=True
    )
    minimiser = Minimiser(enumeration.score, len(batch.rows), exact=machine.exact and batch.exact)

    @np.errstate(all="ignore")
    def columns(points: Array) -> Array:
        states = minimiser.states(points)
        hard_min = to_floats(minimiser.energies(points, states))
        fields = in_float_range(enumeration.fields(points))
        ratios = np.zeros((len(points), len(enumeration.parts)))
        gain = np.zeros(len(points))
        for i, part in enumerate(enumeration.parts):
            ratios[:, i] = in_float_range(_log_ratio(enumeration, part, fields, states))
            gain += mean_field_gain(part, fields, states, starts)
        log_t = _log_product_less_one(ratios)
        gaps = [np.exp(log_t), np.logaddexp(0, log_t), gain, np.zeros_like(gain), log_t]
        return np.column_stack([hard_min - gap for gap in gaps])

    table = batch.map(columns, machine.n_hidden * (len(starts) + 1))
    return FreeEnergyBounds(*(batch.shaped(column) for column in table.T))


@np.errstate(all="ignore")
def mean_field_from(machine: Machine, v: Numbers, state: Array) -> float:
    """Return the F_MF that is reached from a hidden state at one point. This needs no sum."""
    enumeration = Enumeration(Quadratic.of(machine), 1, "", done_otherwise=lambda _: True)
    fields = in_float_range(enumeration.fields(Batch(v, machine.n_visible).rows))
    starts = generator(0).random((_RESTARTS, machine.n_hidden))
    gains = [mean_field_gain(part, fields, state[None], starts) for part in enumeration.parts]
    return float(to_floats(np.array([energy(machine, v, state)]))[0] - np.sum(gains))


def _log_ratio(enumeration: Enumeration, part: Part, fields: Array, states: Array) -> Array:
    """Return ln t for one part: t is the weight of its other states over its minimiser's."""
    own = states[:, part.listed] @ (1 << np.arange(len(part.listed) - 1, -1, -1))
    best, same_listed = np.zeros((2, len(fields)))
    other_listed = np.full(len(fields), -np.inf)
    for block in enumeration.blocks(part, fields):
        scores, columns = block.soft_scores(), own[block.rows] - block.first
        rows = np.flatnonzero((columns >= 0) & (columns < scores.shape[1]))
        inputs, here = block.inputs[rows, :, columns[rows]], block.rows.start + rows
        best[here] = block.base[rows, columns[rows]] + np.maximum(inputs, 0).sum(axis=1)
        same_listed[here] = _log_product_less_one(-abs(inputs))
        scores[rows, columns[rows]] = -np.inf
        other_listed[block.rows] = np.logaddexp(other_listed[block.rows], log_sum_exp(scores))
    ratio: Array = np.logaddexp(same_listed, other_listed - best)
    return ratio


def _log_product_less_one(logs: Array) -> Array:
    """Return ln(Π(1 + exp(logs)) − 1) over the last axis."""
    total = np.logaddexp(0, logs).sum(axis=-1)
    # Where the terms are about to underflow, their products are far below rounding.
    return np.where(total < 1e-100, log_sum_exp(logs), total + np.log(-np.expm1(-total)))


def mean_field_gain(part: Part, fields: Array, minimisers: Array, starts: Array) -> Array:
    """Return the most that a product distribution on `part` was found to gain over F̂, a row.

    The variables are each unit's chance of differing from the minimiser. They start at zero, and
    at each row of `starts`.
    """
    from scipy.special import entr, expit  # Slow to import, and needed only here.

    among, across = part.among_listed, part.to_summed
    listed, summed = minimisers[:, part.listed], minimisers[:, part.summed]
    listed_inputs = fields[:, part.listed] + listed @ among + summed @ across.T
    summed_inputs = fields[:, part.summed] + listed @ across
    listed_signs, summed_signs = 1.0 - 2.0 * listed, 1.0 - 2.0 * summed

    first = np.vstack([np.zeros(len(part.listed)), starts[:, part.listed]])
    shifts = first[:, None, :] * listed_signs
    for _ in range(_MAX_SWEEPS):
        # The summed units are mutually unconnected, so they can move at once.
        summed_shifts = summed_signs * expit(summed_signs * (summed_inputs + shifts @ across))
        inputs = listed_inputs + summed_shifts @ across.T
        before = shifts.copy()
        for i, sign in enumerate(listed_signs.T):
            shifts[..., i] = sign * expit(sign * (inputs[..., i] + shifts @ among[i]))
        if abs(shifts - before).max(initial=0) < _SETTLED:
            break

    gain = (shifts * (inputs + shifts @ among / 2)).sum(axis=-1)
    gain += (summed_shifts * summed_inputs).sum(axis=-1)
    for chances in (abs(shifts), abs(summed_shifts)):
        gain += (entr(chances) + entr(1 - chances)).sum(axis=-1)
    # The minimiser itself is a product distribution, and gains nothing.
    best: Array = gain.max(axis=0, initial=0)
    return best
