"""The closest RBM that can be found with a given number of hidden units."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from softdeep import files, regions
from softdeep.files import Array, Numbers, Seed, TooLargeError
from softdeep.proofs.universality.targets import Target
from softdeep.regions import Machine

MAX_HIDDEN = 100
# A target with zeros pulls the weights to infinity. They are those of visible units that are ±1.
MAX_WEIGHT = 20.0
_OPTIONS = {"maxiter": 400, "ftol": 1e-11, "gtol": 1e-8, "maxcor": 20}


def fit_rbm(probabilities: Numbers, n_hidden: int, *, starts: int = 20, rng: Seed = 0) -> Machine:
    """Return the RBM with the least KL(target ‖ RBM) that L-BFGS finds from `starts` random starts.

    The likelihood is summed over every state. It is not concave, so a closer RBM may exist.

    Parameters
    ----------
    probabilities
        As in `universal_rbm`.
    n_hidden, starts, rng
        The RBM's size, the number of random starts, and their seed.

    Returns
    -------
    Machine
        The best of the fits.

    Examples
    --------
    >>> from softdeep.proofs import kl_divergence
    >>> same = [0.4, 0.1, 0.1, 0.4]
    >>> [round(kl_divergence(same, fit_rbm(same, n, starts=3)), 4) for n in (0, 1)]
    [0.1927, 0.0]
    """
    target, n_hidden = Target.of(probabilities), files.whole_number(n_hidden, "n_hidden")
    if n_hidden > MAX_HIDDEN:
        raise TooLargeError(f"a fit takes {MAX_HIDDEN} hidden units at most, got {n_hidden:,}")
    random, starts = files.generator(rng), files.whole_number(starts, "starts", least=1)
    # Row 0 holds the visible biases and column 0 the hidden ones, as in the note.
    x = np.column_stack([np.ones(len(target.logs)), 2.0 * target.states - 1])
    p, size = np.exp(target.logs), (1 + n_hidden) * x.shape[1]
    fits = []
    for done in range(1, starts + 1):
        guess = random.normal(0, random.choice([0.5, 1, 2]), size)
        limits = [(-MAX_WEIGHT, MAX_WEIGHT)] * size
        fits.append(
            minimize(
                cross_entropy, guess, (x, p), "L-BFGS-B", True, bounds=limits, options=_OPTIONS
            )
        )
        files.report_progress("fitting", done / starts)
    w = min(fits, key=lambda fit: fit.fun).x.reshape(-1, x.shape[1])
    weights, biases = 2 * w[:, 1:], w[:, 0] - w[:, 1:].sum(axis=1)
    if not n_hidden:
        return Machine((target.n_bits,), biases=[weights[0]])
    # The hidden units were ±1 too, which doubles their inputs and shifts the visible biases.
    return regions.rbm(2 * weights[1:], weights[0] - weights[1:].sum(axis=0), 2 * biases[1:])


def cross_entropy(parameters: Array, x: Array, p: Array) -> tuple[float, Array]:
    """Return −Σ p ln P and its gradient, for the ln cosh free energy of ±1 states `x`."""
    inputs = x @ parameters.reshape(-1, x.shape[1]).T
    scores = inputs[:, 0] + np.logaddexp(inputs[:, 1:], -inputs[:, 1:]).sum(axis=1)
    scores -= scores.max()
    masses = np.exp(scores)
    total = masses.sum()
    means = 2 * expit(2 * inputs) - 1
    means[:, 0] = 1
    return float(np.log(total) - p @ scores), ((means.T * (masses / total - p)) @ x).ravel()
