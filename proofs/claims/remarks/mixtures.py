"""The remark that k regions stand for a mixture of k Bernoulli products."""

from fractions import Fraction
from itertools import product

import numpy as np
import sympy
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Counterexample, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _one_state_a_region_is_close(machine: Machine, point: tuple[Fraction, ...]) -> bool:
    pieces, point = regions.count_regions(machine).regions, point[: machine.n_visible]
    # The k terms of the mixture are at most exp(−F̂) and one equals it, which gives both bounds.
    least = min(regions.energy(machine, point, piece.state) for piece in pieces)
    return bool(least == regions.hard_min_free_energy(machine, point))


def _one_region_is_far_from_a_product() -> tuple[bool, str]:
    machine = regions.rbm([[5, 5]] * 10 + [[-5, -5]] * 10, None, [-11] * 10 + [-1] * 10)
    counts = [audit.count(machine, domain) for domain in ("box", "cube")]
    p = regions.probability(machine, [[0, 0], [0, 1], [1, 0], [1, 1]]).reshape(2, 2)
    # The nearest product has the same marginals.
    distance = float((p * np.log(p / np.outer(p.sum(axis=1), p.sum(axis=0)))).sum())
    figures = f"p = {p.ravel().round(4).tolist()}, {distance:.3f} nats from the nearest product"
    return counts == [1, 1] and distance > 0.5, figures


def _two_regions_need_three_products() -> tuple[bool, str]:
    # Energies are in units of ln 2, which makes every unnormalised probability an integer.
    machine, halves = regions.rbm([[1] * 4] * 2), list(product((0, 1), repeat=2))
    states = audit.hidden_states(machine)
    masses = [[sum(2 ** -regions.energy(machine, a + b, states)) for b in halves] for a in halves]
    count, rank = audit.count(machine), sympy.Matrix(masses).rank()
    return count < rank, f"{count} regions, and rank {rank}"


def _many_regions_are_one_product() -> tuple[bool, str]:
    machine = regions.gbm(5)
    count = audit.count(machine)
    return count > 1 and machine.n_visible == 1, f"{count} regions, and a distribution on one bit"


CLAIM = Claim(
    id="mixtures",
    source="Kiwaki, section 3.1",
    title="Regions are mixture components of F̂, but not of p(v)",
    statement=(
        "An F̂ with k regions is close to the negative log of a mixture of k Bernoulli products, "
        "so k measures the machine's effective number of components."
    ),
    recorded="corrected",
    correction=(
        "One state from each region gives such a mixture, unnormalised, between F̂ − ln k and F̂. "
        "But k says nothing about the components that the machine's own distribution needs: they "
        "can be more or fewer."
    ),
    checks=(
        Sampled(
            "At any point, the largest of the mixture's k terms is exp(−F̂), which gives both "
            "bounds.",
            st.tuples(audit.small_machines("sdbm"), strategies.points(3)),
            _one_state_a_region_is_close,
        ),
        Counterexample(
            "Two equal hidden units on four visible ones make two regions. Yet p, as a table of "
            "two units against the other two, has a rank that no mixture of two products has.",
            _two_regions_need_three_products,
        ),
        Counterexample(
            "An RBM with 2 visible and 20 hidden units has one region on the box and on the cube, "
            "yet is far from every product.",
            _one_region_is_far_from_a_product,
        ),
        Counterexample(
            "gBM(5)'s distribution is a single Bernoulli.", _many_regions_are_one_product
        ),
    ),
)
