"""Distributions on n bits, as 2^n probabilities. In entry i, unit j is bit j of i."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep import regions
from softdeep.regions import InputError, Machine, TooLargeError
from softdeep.regions.arrays import Array, Numbers, binary_states, exactly, to_array
from softdeep.regions.machines.machine import check_machine
from softdeep.regions.scalars import shown

MAX_BITS = 14
# Probabilities that were rounded for printing, or held in float32, may miss 1 by this much.
SUM_SLACK = Fraction(1, 10**5)


@dataclass(frozen=True)
class Target:
    """A distribution by its logarithms, which are −∞ at its zeros."""

    logs: Array

    @classmethod
    def of(cls, probabilities: Numbers) -> "Target":
        """Return the distribution with these probabilities, or refuse them."""
        values = to_array(probabilities, "probabilities")
        if values.ndim != 1 or values.size < 2 or values.size & (values.size - 1):
            raise InputError(
                "probabilities must be a flat list with an entry for each state, so 2, 4, 8, … of "
                f"them; got shape {values.shape}"
            )
        check_bits(values.size.bit_length() - 1)
        values = exactly(values)
        if (values < 0).any():
            i = int((values < 0).argmax())
            raise InputError(f"probabilities[{i}] is negative")
        if abs((total := values.sum()) - 1) > SUM_SLACK:
            spelled = f"{float(total):.8g}" if total < 1e300 else shown(total)
            raise InputError(
                f"probabilities add up to {spelled}, not to 1; divide them by their sum"
            )
        return cls(np.array([_log(Fraction(p) / total) for p in values]))

    @property
    def n_bits(self) -> int:
        """The number of visible units."""
        return len(self.logs).bit_length() - 1

    @property
    def support(self) -> Array:
        """The numbers of the states that can occur."""
        return np.flatnonzero(self.logs > -np.inf)

    @property
    def states(self) -> Array:
        """Every state, one to a row."""
        return binary_states(self.n_bits)[:, ::-1]

    def divergence_from(self, model_logs: Array) -> float:
        """Return KL(target ‖ model) in nats."""
        logs = self.logs[self.support]
        return max(0.0, math.fsum(np.exp(logs) * (logs - model_logs[self.support])))

    def check_fits(self, machine: Machine) -> None:
        """Refuse a machine over other states."""
        check_machine(machine)
        if machine.n_visible != self.n_bits:
            raise InputError(
                f"the machine has {machine.n_visible} visible units, but the {len(self.logs)} "
                f"probabilities are of {self.n_bits} bits"
            )


def check_bits(n_bits: int) -> None:
    """Refuse a distribution whose states are too many to list."""
    if n_bits > MAX_BITS:
        raise TooLargeError(f"a target may have {MAX_BITS} bits at most, got {shown(n_bits)}")


def _log(p: Fraction) -> float:
    if p > 1e-300:
        return math.log(p)
    return math.log(p.numerator) - math.log(p.denominator) if p else -math.inf


def kl_divergence(probabilities: Numbers, machine: Machine) -> float:
    """Return KL(target ‖ machine) in nats, summed in floats over every visible state.

    Examples
    --------
    >>> round(kl_divergence([1, 0], regions.rbm([[0]])), 6)  # ln 2
    0.693147
    """
    target = Target.of(probabilities)
    target.check_fits(machine)
    scores = -regions.free_energy(machine, target.states)
    scores -= scores.max()
    return target.divergence_from(scores - math.log(math.fsum(np.exp(scores))))


def parity(n_bits: int) -> Array:
    """Return the uniform distribution on the states with an even number of ones."""
    return np.asarray((1 - binary_states(n_bits).sum(axis=1, dtype=int) % 2) / 2 ** (n_bits - 1))


def mixture(n_bits: int, n_components: int, random: np.random.Generator) -> Array:
    """Return an even mixture of products, whose means are drawn from Beta(1/2, 1/2)."""
    means = random.beta(0.5, 0.5, (n_components, 1, n_bits))
    return np.asarray(np.where(binary_states(n_bits), means, 1 - means).prod(axis=2).mean(axis=0))


def uniformly_random(n_bits: int, random: np.random.Generator) -> Array:
    """Return a point drawn uniformly from the simplex of all distributions."""
    return random.dirichlet(np.ones(1 << n_bits))
