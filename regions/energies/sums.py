"""Sums over states: the free energy, the partition function and probabilities."""

from typing import Any

import numpy as np

from softdeep.files import Array, InputError, Numbers, approximately
from softdeep.regions.arrays import Batch
from softdeep.regions.energies.enumeration import Enumeration, in_float_range
from softdeep.regions.machines import Machine, Quadratic, check_machine


@np.errstate(all="ignore")
def _log_sums(enumeration: Enumeration, points: Array) -> Array:
    fields = enumeration.fields(points)
    total = approximately(points) @ enumeration.floats.visible_bias
    for part in enumeration.parts:
        total += enumeration.log_sums(part, fields)
    return in_float_range(total)


def free_energy(machine: Machine, v: Numbers) -> Any:
    """Return F(v) = −ln Σ_H exp(−E(v, H)), summed over every hidden state, in floats.

    The cost is exponential in the coupled hidden units that cannot be summed out, so an RBM's is
    linear.

    Parameters
    ----------
    machine
        Any machine.
    v
        One real point of shape (n_visible,), or a batch of shape (batch, n_visible).

    Returns
    -------
    float or array
        F at each point.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> round(free_energy(rbm([[0], [0]]), [1]), 6)  # −2 ln 2
    -1.386294
    """
    check_machine(machine)
    batch = Batch(v, machine.n_visible)
    enumeration = Enumeration(Quadratic.of(machine), len(batch.rows), "summing over states")
    return batch.shaped(batch.map(lambda v: 0.0 - _log_sums(enumeration, v), machine.n_hidden))


def log_partition(machine: Machine) -> float:
    """Return ln Z, summed over every 0/1 state of all units; no sampling is involved.

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    float
        ln Z.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> round(log_partition(rbm([[0], [0]])), 6)  # 3 ln 2
    2.079442
    """
    check_machine(machine)
    score = Quadratic.of(machine, clamp_visible=False)
    return float(_log_sums(Enumeration(score, 1, "summing over states"), np.zeros((1, 0)))[0])


def log_probability(machine: Machine, v: Numbers) -> Any:
    """Return ln p(v) = −F(v) − ln Z for 0/1 points `v`.

    Parameters
    ----------
    machine, v
        As in `free_energy`, with v of 0 and 1.

    Returns
    -------
    float or array
        ln p at each point.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> round(log_probability(rbm([[0, 0]]), [1, 0]), 6)  # ln(1/4)
    -1.386294
    """
    check_machine(machine)
    rows = Batch(v, machine.n_visible).rows
    if not ((rows == 0) | (rows == 1)).all():
        raise InputError("p(v) is defined only where v holds 0 and 1; free_energy takes any point")
    return -log_partition(machine) - free_energy(machine, v)


def probability(machine: Machine, v: Numbers) -> Any:
    """Return p(v) for 0/1 points `v`. It underflows to 0 where `log_probability` does not.

    Parameters
    ----------
    machine, v
        As in `log_probability`.

    Returns
    -------
    float or array
        p at each point.
    """
    return np.exp(log_probability(machine, v))
