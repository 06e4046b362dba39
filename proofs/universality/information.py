"""What an RBM's hidden units keep of the data, and the most that higher layers could add."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, log_softmax, logsumexp

from softdeep.proofs.universality.targets import Target, kl_divergence
from softdeep.regions import InputError, Machine, TooLargeError
from softdeep.regions.arrays import Array, Numbers, binary_states, to_floats

MAX_UNITS = 20
_MAX_WORK, _MAX_ITERATIONS = 2 * 10**9, 20_000
_CLOSE = 1e-7


@dataclass(frozen=True)
class HiddenInformation:
    """Figures for data X from a target and sampled hidden states H, all in nats.

    Higher layers, stacked as in a deep belief network, keep P(x|h) and replace the prior on h.

    Attributes
    ----------
    entropy, mutual_information
        H(X) and I(X;H).
    kl
        KL(target ‖ RBM).
    kl_aggregated_prior
        The same once the prior is the distribution of H, which a next layer is trained on.
    kl_best_prior, kl_floor
        The same with the best prior that was found, and a value that no prior goes below.
    """

    entropy: float
    mutual_information: float
    kl: float
    kl_aggregated_prior: float
    kl_best_prior: float
    kl_floor: float


def hidden_information(probabilities: Numbers, machine: Machine) -> HiddenInformation:
    """Sum over all states of an RBM to answer MacKay, Frean and Sterne's second question.

    Examples
    --------
    >>> from softdeep.regions import rbm
    >>> copier = hidden_information([0.5, 0.5], rbm([[60]], [-30], [-30]))
    >>> round(copier.mutual_information, 6), round(copier.kl, 6)
    (0.693147, 0.0)
    """
    target = Target.of(probabilities)
    target.check_fits(machine)
    if machine.architecture.kind != "rbm":
        raise InputError("this needs an RBM, and the machine has links between hidden units")
    check_size(target.n_bits + machine.n_hidden)
    scores, p = _scores(target, machine), np.exp(target.logs)
    posteriors = np.exp(log_softmax(scores, axis=1))
    aggregated, likelihoods = p @ posteriors, log_softmax(scores, axis=0)
    own = np.exp(log_softmax(logsumexp(scores, axis=0)))

    def divergence(prior: Array) -> float:
        with np.errstate(divide="ignore"):
            return target.divergence_from(logsumexp(likelihoods + np.log(prior), axis=1))

    improved, gap = _best_prior(p[p > 0], likelihoods[p > 0], (own + aggregated) / 2)
    return HiddenInformation(
        entropy=float(entr(p).sum()),
        mutual_information=max(0.0, float(entr(aggregated).sum() - p @ entr(posteriors).sum(1))),
        kl=kl_divergence(probabilities, machine),
        kl_aggregated_prior=divergence(aggregated),
        kl_best_prior=min(map(divergence, (improved, own, aggregated))),
        kl_floor=max(0.0, divergence(improved) - gap),
    )


def check_size(n_units: int) -> None:
    """Refuse a joint distribution that is too large to list."""
    if n_units > MAX_UNITS:
        raise TooLargeError(
            f"I(X;H) is summed over all states, and takes {MAX_UNITS} units at most, got {n_units}"
        )


def _scores(target: Target, machine: Machine) -> Array:
    """Return −E, with a row for each visible state and a column for each hidden one."""
    v, h = target.states, binary_states(machine.n_hidden)
    blocks = [machine.weights[k, 0] for k in range(1, len(machine.layers))]
    weights = to_floats(np.vstack([np.zeros((0, target.n_bits), object), *blocks]))
    visible, hidden = np.split(to_floats(np.concatenate(machine.biases)), [target.n_bits])
    return np.asarray((v @ visible)[:, None] + (v @ weights.T + hidden) @ h.T, np.float64)


def _best_prior(p: Array, log_likelihoods: Array, start: Array) -> tuple[Array, float]:
    """Run EM on the prior. Return it, and how much more any prior could gain.

    The problem is convex. By Jensen's inequality, the log of EM's largest factor bounds that gain.
    """
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    prior = 0.999 * start + 0.001 / len(start)
    for _ in range(min(_MAX_ITERATIONS, _MAX_WORK // likelihoods.size)):
        factors = p / (likelihoods @ prior) @ likelihoods
        if factors.max() < 1 + _CLOSE:
            break
        prior = np.maximum(prior * factors, 1e-200)
    return prior, float(np.log((p / (likelihoods @ prior) @ likelihoods).max()))
