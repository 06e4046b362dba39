"""The energy of given states, exactly or in floats."""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from softdeep.files import Array, InputError, Numbers, approximately
from softdeep.regions.arrays import Batch, integer_product, to_integers
from softdeep.regions.energies.enumeration import in_float_range
from softdeep.regions.machines import Machine, Quadratic, check_machine, exact_pair_scores

# In a state, beside 0 and 1: a unit whose value is not settled.
OPEN = 2
# Nanoseconds of search for the best states: about an hour on one core.
MAX_SEARCH_WORK = 4e12


class Energies:
    """Evaluates E(v, h) for rows of points and states."""

    def __init__(self, score: Quadratic, *, exact: bool) -> None:
        self._score, self._exact = score, exact

    @cached_property
    def integers(self) -> tuple[Quadratic, int]:
        """The score in Python ints, and the multiplier that makes it so."""
        return self._score.in_integers()

    def integer_fields(self, points: Array) -> tuple[Array, Array, int]:
        """Return the points' and the fields' numerators, and the points' denominator."""
        score, _ = self.integers
        numerators, denominator = to_integers(points)
        fields = integer_product(numerators, score.slopes.T) + score.bias * denominator
        return numerators, fields, denominator

    def __call__(self, points: Array, states: Array) -> Array:
        return (
            self._in_fractions(points, states) if self._exact else self._in_floats(points, states)
        )

    def _in_fractions(self, points: Array, states: Array) -> Array:
        score, scale = self.integers
        numerators, fields, denominator = self.integer_fields(points)
        totals = integer_product(numerators, score.visible_bias[:, None])[:, 0]
        totals += (fields * states).sum(axis=1)
        totals += exact_pair_scores(states[:, score.coupled], score.couplings) * denominator
        return np.array([Fraction(-t, scale * denominator) for t in totals], dtype=object)

    @np.errstate(all="ignore")
    def _in_floats(self, points: Array, states: Array) -> Array:
        score, v, h = self._score.converted(approximately), approximately(points), 1.0 * states
        on = h[:, score.coupled]
        totals = v @ score.visible_bias + ((v @ score.slopes.T + score.bias) * h).sum(axis=1)
        return in_float_range(0.0 - totals - (on @ np.tril(score.couplings) * on).sum(axis=1))


def energy(machine: Machine, v: Numbers, state: Numbers) -> Any:
    """Return E(v, H) for a 0/1 hidden `state`; either or both may be a batch.

    The result is in Fractions if the machine and `v` are both exact, and in floats otherwise.

    Parameters
    ----------
    machine, v
        As in `free_energy`.
    state
        The hidden units, layer after layer.

    Returns
    -------
    Fraction, float or array
        One energy, or one for each row.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> energy(gbm(3), [1], [1, 1, 1])
    Fraction(14, 1)
    """
    check_machine(machine)
    points, states = Batch(v, machine.n_visible), Batch(state, machine.n_hidden, "state")
    if not ((states.rows == 0) | (states.rows == 1)).all():
        raise InputError("state may hold only 0 and 1")
    if not (points.single or states.single or len(points.rows) == len(states.rows)):
        raise InputError(f"v has {len(points.rows)} rows and state has {len(states.rows)}")
    longer = states if points.single else points
    v_rows, h_rows = (
        np.broadcast_to(rows, (len(longer.rows), rows.shape[1]))
        for rows in (points.rows, states.rows.astype(np.uint8))
    )
    energies = Energies(Quadratic.of(machine), exact=machine.exact and points.exact)
    return longer.shaped(energies(v_rows, h_rows))
