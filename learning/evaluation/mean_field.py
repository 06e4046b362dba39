"""The mean-field bound on −F(v), a layer at a time, for machines of any size."""

import numpy as np

from softdeep.files import Array, report_progress
from softdeep.learning.gibbs import FloatMachine, sigmoid
from softdeep.regions import Machine

_ROWS_AT_ONCE = 256
_MAX_SWEEPS = 100
# Stopping early costs only tightness: every product distribution gives a bound.
_SETTLED = 1e-3
# Each start is a level for every mean, and the factors on the energy by which it is approached.
_STARTS = ((0.5, ()), (0.0, ()), (0.5, tuple(step / 10 for step in range(1, 10))))


def _relax(hidden: FloatMachine, bias: Array, means: Array, beta: float = 1.0) -> Array:
    """Update each layer in turn, which cannot lower the bound; return how far each row moved."""
    before = means.copy()
    for k, span in enumerate(hidden.spans):
        inputs = beta * (hidden.field(k, means) + bias[span])
        # Tiny means become 0, as they would bring in subnormal floats, on which BLAS crawls.
        means[span] = sigmoid(np.maximum(inputs, -30)) * (inputs > -30)
    moved: Array = abs(means - before).max(axis=0, initial=0)
    return moved


def _settled(hidden: FloatMachine, bias: Array, level: float, betas: tuple[float, ...]) -> Array:
    means = np.full_like(bias, level)
    for beta in betas:
        _relax(hidden, bias, means, beta)
    moving = np.arange(bias.shape[1])
    for _ in range(_MAX_SWEEPS):
        part = means.take(moving, axis=1)
        moved = _relax(hidden, bias.take(moving, axis=1), part)
        means[:, moving] = part
        if not len(moving := moving[moved > _SETTLED]):
            break
    return means


def _bound(model: FloatMachine, visible: Array, bias: Array, means: Array) -> Array:
    """Return −⟨E⟩ plus the entropy, under independent hidden units with these means."""
    from scipy.special import entr  # Slow to import, and needed only here.

    own = (means * bias + entr(means) + entr(1 - means)).sum(axis=0)
    scores: Array = model.bias[: len(visible), 0] @ visible + model.hidden.pair_scores(means)
    scores += own
    return scores


def mean_field_bounds(machine: Machine, rows: Array) -> Array:
    """Return a lower bound on −F(v) at each row: the best that three starts lead to."""
    quick, precise = FloatMachine.of(machine), FloatMachine.of(machine, "float64")
    bounds = []
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        visible = rows[first : first + _ROWS_AT_ONCE].T.astype(np.float64, order="C")
        bias = precise.hidden_bias(visible)
        # float32 only proposes the means; the bound holds for whatever they are.
        found = (_settled(quick.hidden, bias.astype(np.float32), *start) for start in _STARTS)
        bounds.append(np.max([_bound(precise, visible, bias, q.astype(float)) for q in found], 0))
        report_progress("mean field", (first + visible.shape[1]) / len(rows))
    return np.concatenate(bounds)


def reconstruction_error(model: FloatMachine, rows: Array) -> float:
    """Return the mean squared error a bit of rows rebuilt from their mean-field posterior."""
    visible = rows.T.astype(model.bias.dtype, order="C")
    bias = model.hidden_bias(visible)
    means = np.full_like(bias, 0.5)
    for _ in range(5):
        _relax(model.hidden, bias, means)
    inputs = model.field(0, np.vstack([visible, means])) + model.bias[model.spans[0]]
    return float(np.square(sigmoid(inputs) - visible).mean())
