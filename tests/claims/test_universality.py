"""The universal RBM, the fit, and what hidden units keep."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import check_grad, minimize

from softdeep import proofs, regions
from softdeep.proofs.universality import fitting, targets
from softdeep.regions import InputError, TooLargeError
from softdeep.regions.counting import reference

BIT = math.log(2)


def joint(machine):
    """P(v, h) from the energy, with v numbered as in a target."""
    states = list(product((0, 1), repeat=machine.n_hidden))
    points = [v[::-1] for v in product((0, 1), repeat=machine.n_visible)]
    table = np.array([[-float(reference.energy(machine, v, h)) for h in states] for v in points])
    table = np.exp(table - table.max())
    return table / table.sum()


def divergence(p, q):
    return sum(a * math.log(a / b) for a, b in zip(p, q, strict=True) if a)


masses = st.integers(1, 3).flatmap(
    lambda n: st.lists(st.sampled_from([0, 1, 5, 10**6]), min_size=2**n, max_size=2**n).filter(any)
)


@given(masses, st.sampled_from([5, 0.1, 1e-4]))
def test_the_rbm_is_within_epsilon_by_plain_enumeration(masses, epsilon):
    p = np.array(masses) / sum(masses)
    machine = proofs.universal_rbm(p, epsilon)
    kl = divergence(p, joint(machine).sum(axis=1))
    assert kl < epsilon
    assert proofs.kl_divergence(p, machine) == pytest.approx(kl, abs=1e-12)


def test_bit_j_of_the_index_is_unit_j():
    machine = proofs.universal_rbm([0, 0, 0, 0, 0, 0, 1, 0])
    assert machine.n_hidden == 0
    assert regions.probability(machine, [0, 1, 1]) > 0.999


@pytest.mark.parametrize("density", [0.02, 0.5, 1])
def test_ten_bits_with_zeros(density):
    random = np.random.default_rng(0)
    p = random.dirichlet([0.1] * 1024) * (random.random(1024) < density)
    machine = proofs.universal_rbm(p / p.sum(), 1e-9)
    assert machine.n_hidden <= min(511, np.count_nonzero(p) - 1)
    assert proofs.kl_divergence(p / p.sum(), machine) < 1e-9


def test_a_probability_below_the_range_of_floats():
    tiny = Fraction(1, 10**400)
    p = [Fraction(1, 2), tiny, tiny, Fraction(1, 2) - 2 * tiny]
    assert proofs.kl_divergence(p, proofs.universal_rbm(p)) < 1e-3


@pytest.mark.parametrize(
    ("p", "epsilon", "message"),
    [
        ([0.5, 0.25, 0.25], 0.1, "2, 4, 8"),
        ([1], 0.1, "2, 4, 8"),
        ([[0.25, 0.25], [0.25, 0.25]], 0.1, "flat list"),
        ([1.5, -0.5], 0.1, r"probabilities\[1\] is negative"),
        ([3, 1], 0.1, "add up to 4"),
        ([0, 0], 0.1, "add up to 0"),
        ([0.5, math.nan], 0.1, "finite"),
        ([0.5, 0.5], 0, "epsilon must be"),
    ],
)
def test_bad_targets_are_refused(p, epsilon, message):
    with pytest.raises(InputError, match=message):
        proofs.universal_rbm(p, epsilon)


def test_too_many_bits_are_refused():
    with pytest.raises(TooLargeError, match="14 bits"):
        proofs.universal_rbm(np.full(2**15, 2.0**-15))


def test_the_gradient_of_the_fit():
    random = np.random.default_rng(0)
    x = np.array([(1, *signs) for signs in product((-1, 1), repeat=3)], dtype=float)
    p = random.dirichlet(np.ones(8))
    value, gradient = (lambda w, i=i: fitting.cross_entropy(w, x, p)[i] for i in (0, 1))
    assert check_grad(value, gradient, random.normal(size=12)) < 1e-5


@pytest.mark.parametrize(
    ("n_hidden", "bits"), [(0, 1), (1, -0.75 * math.log2(2 * math.sqrt(3) - 3)), (2, 0.5), (3, 0)]
)
def test_the_fit_finds_the_known_divergences_of_parity(n_hidden, bits):
    p = targets.parity(3)
    assert proofs.kl_divergence(p, proofs.fit_rbm(p, n_hidden)) / BIT == pytest.approx(
        bits, abs=1e-4
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_information_figures_against_their_definitions(seed):
    p = np.random.default_rng(seed).dirichlet(np.ones(8)) * (np.arange(8) != seed)
    p /= p.sum()
    machine = regions.random_machine(regions.Architecture((3, 2), "rbm"), scale=2, rng=seed)
    model = joint(machine)
    data, decoder = p[:, None] * model / model.sum(axis=1)[:, None], model / model.sum(axis=0)
    independent = np.outer(p, data.sum(axis=0))
    best = minimize(lambda z: divergence(p, decoder @ (z**2 / (z @ z))), np.ones(4), tol=1e-10).fun
    found = proofs.hidden_information(p, machine)
    assert found.mutual_information == pytest.approx(divergence(data.flat, independent.flat))
    assert found.kl_aggregated_prior == pytest.approx(divergence(p, decoder @ data.sum(axis=0)))
    assert found.kl_floor - 1e-12 <= best == pytest.approx(found.kl_best_prior, abs=1e-6)
    assert found.kl_best_prior - found.kl_floor < 1e-6 < found.kl - found.kl_best_prior


def test_information_needs_an_rbm_on_the_targets_bits():
    with pytest.raises(InputError, match="needs an RBM"):
        proofs.hidden_information([0.5, 0.5], regions.gbm(2))
    with pytest.raises(InputError, match="1 visible units, but"):
        proofs.hidden_information([0.25] * 4, regions.gbm(1))
