"""The two experiments on small targets. They are seeded, and are run once in a process."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from softdeep import regions
from softdeep.proofs.universality import targets
from softdeep.proofs.universality.fitting import fit_rbm
from softdeep.proofs.universality.information import HiddenInformation, hidden_information

CAPACITY_BITS, CAPACITY_STARTS = 5, 6


@dataclass(frozen=True)
class Trial:
    """An RBM with too few hidden units, fitted to a target or left random as a control."""

    target: str
    n_bits: int
    n_hidden: int
    fitted: bool
    figures: HiddenInformation


@cache
def information_trials() -> tuple[Trial, ...]:
    """Return I(X;H), and the gain from the best prior, for parity and for random targets."""
    random = np.random.default_rng(0)
    cases = [("parity", n, j, targets.parity(n)) for n in (3, 4) for j in (1, 2)]
    cases += [
        ("random", n, j, targets.uniformly_random(n, random)) for n, j in ((4, 2), (5, 2), (5, 3))
    ]
    trials = [
        Trial(name, n, j, True, hidden_information(p, fit_rbm(p, j, starts=10, rng=random)))
        for name, n, j, p in cases
    ]
    for name, n, j, p in cases[-3:]:
        control = regions.random_machine(regions.Architecture((n, j), "rbm"), rng=random)
        trials.append(Trial(name, n, j, False, hidden_information(p, control)))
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
