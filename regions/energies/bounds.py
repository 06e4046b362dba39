"""The quantities of Kiwaki's Theorem 2, each measured from the minimising state.

Measuring from there keeps them accurate when the other states' share is far below rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array, Numbers, to_floats
from softdeep.regions.energies.enumeration import Enumeration, Part, in_float_range, log_sum_exp
from softdeep.regions.energies.inputs import Batch
from softdeep.regions.energies.mean_field import mean_field_gain
from softdeep.regions.energies.minimum import Minimiser
from softdeep.regions.machines.machine import Machine, check_machine
from softdeep.regions.machines.quadratic import Quadratic
from softdeep.regions.scalars import Seed, generator, whole_number


@dataclass(frozen=True)
class FreeEnergyBounds:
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

    def _repr_html_(self) -> str:
        from softdeep.regions.display import result_html

        return result_html(self)


def free_energy_bounds(
    machine: Machine, v: Numbers, *, restarts: int = 4, rng: Seed = 0
) -> FreeEnergyBounds:
    """Return F, F̂, E_res, the lower bound and the mean-field F_MF of Theorem 2 at `v`.

    Mean field starts at the minimising state, which is what guarantees F_MF ≤ F̂, and at
    `restarts` random points; the best result is kept. `v` is as in `free_energy`.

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
    minimiser = Minimiser(enumeration, exact=machine.exact and batch.exact)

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
