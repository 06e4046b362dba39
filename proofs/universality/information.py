"""What an RBM's hidden units keep of the data, and the most that higher layers could add."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import entr, log_softmax, logsumexp

from softdeep import regions
from softdeep.files import Array, InputError, Numbers, TooLargeError
from softdeep.proofs.universality import targets
from softdeep.proofs.universality.fitting import fit_rbm
from softdeep.proofs.universality.targets import Target, kl_divergence
from softdeep.regions import Machine
from softdeep.regions.arrays import binary_states, to_floats

MAX_UNITS = 20
_MAX_WORK, _MAX_ITERATIONS = 2 * 10**9, 20_000
_CLOSE = 1e-7
CAPACITY_BITS, CAPACITY_STARTS = 5, 6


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

    Parameters
    ----------
    probabilities, machine
        A target as in `universal_rbm`, and an RBM on as many bits.

    Returns
    -------
    HiddenInformation
        All in nats.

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


@dataclass(frozen=True)
class FittedRbm:
    """An RBM with too few hidden units, fitted to a target or left random as a control."""

    target: str
    n_bits: int
    n_hidden: int
    fitted: bool
    figures: HiddenInformation


@cache
def information_trials() -> tuple[FittedRbm, ...]:
    """Return I(X;H), and the gain from the best prior, for parity and for random targets."""
    random = np.random.default_rng(0)
    cases = [("parity", n, j, targets.parity(n)) for n in (3, 4) for j in (1, 2)]
    cases += [
        ("random", n, j, targets.uniformly_random(n, random)) for n, j in ((4, 2), (5, 2), (5, 3))
    ]
    trials = [
        FittedRbm(name, n, j, True, hidden_information(p, fit_rbm(p, j, starts=10, rng=random)))
        for name, n, j, p in cases
    ]
    for name, n, j, p in cases[-3:]:
        control = regions.random_machine(regions.Architecture((n, j), "rbm"), rng=random)
        trials.append(FittedRbm(name, n, j, False, hidden_information(p, control)))
    return tuple(trials)


@cache
def capacity_curves() -> dict[str, tuple[float, ...]]:
    """Return the least KL found, in nats, with up to 0, 1, 2, … hidden units, for some targets."""
    random, n = np.random.default_rng(0), CAPACITY_BITS
    families = {
        "parity": targets.parity(n),
        "random": targets.uniformly_random(n, random),
        "mixture of 3 products": targets.mixture(n, 3, random),
        "mixture of 6 products": targets.mixture(n, 6, random),
    }
    curves = {}
    for name, p in families.items():
        fits = (fit_rbm(p, j, starts=CAPACITY_STARTS, rng=random) for j in range(8))
        found = [targets.kl_divergence(p, machine) for machine in fits]
        curves[name] = tuple(np.minimum.accumulate(found).tolist())
    return curves
