"""The slow, obvious reference: every state of a small machine, scored from the definition."""

from itertools import product

import numpy as np
from scipy.special import logsumexp

from softdeep import regions


def skip_machine(layers=(4, 3, 3, 3), kind="sdbm", seed=0, size=1.0):
    """Return a machine in which every allowed block matters, and no unit is nearly constant."""
    rng = np.random.default_rng(seed)
    masks = regions.Architecture(layers, kind).masks
    weights = {pair: size * rng.normal(size=m.shape) * m for pair, m in masks.items()}
    biases = [0.5 * rng.normal(size=n) for n in layers]
    for (k, l), block in weights.items():
        biases[k] -= block.sum(axis=1) / 2
        biases[l] -= block.sum(axis=0) / 2
    return regions.Machine(layers, weights, biases)


def spans(machine):
    ends = np.cumsum(machine.layers)
    return [slice(end - size, end) for end, size in zip(ends, machine.layers, strict=True)]


def scored_states(machine):
    states = np.array(list(product((0.0, 1.0), repeat=sum(machine.layers))))
    x = [states[:, span] for span in spans(machine)]
    scores = sum(x[k] @ b.astype(float) for k, b in enumerate(machine.biases))
    for (k, l), block in machine.weights.items():
        scores = scores + (x[k] @ block.astype(float) * x[l]).sum(axis=1)
    return states, scores


def log_z(machine):
    return logsumexp(scored_states(machine)[1])


def log_chances(machine, rows):
    """Return ln p(v) for each row."""
    scores = scored_states(machine)[1].reshape(2**machine.n_visible, -1)
    numbers = np.asarray(rows) @ 2 ** np.arange(machine.n_visible)[::-1]
    return (logsumexp(scores, axis=1) - logsumexp(scores))[numbers]


def moments(machine, given=None):
    """Return ⟨x xᵀ⟩, whose diagonal is ⟨x⟩, with the visible layer free or `given`."""
    states, scores = scored_states(machine)
    if given is not None:
        scores[(states[:, : machine.n_visible] != given).any(axis=1)] = -np.inf
    return states.T * np.exp(scores - logsumexp(scores)) @ states


def gradient(machine, rows):
    """Return the gradient of the mean log-likelihood; the biases' is on the diagonal."""
    return np.mean([moments(machine, row) for row in rows], axis=0) - moments(machine)
