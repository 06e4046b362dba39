"""Each error bound of the branch and bound, alone: the others are set to zero or far outweighed."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

from softdeep.regions.arrays import binary_states
from softdeep.regions.budget import Budget
from softdeep.regions.energies import OPEN
from softdeep.regions.energies.branch_and_bound import BranchAndBound

NOWHERE = np.ones((1, 1), object)


def tied(n, seed):
    """Return small integer biases and couplings, and the states with the best score."""
    random = np.random.default_rng(seed)
    couplings = np.triu(random.integers(-1, 2, (n, n)), 1)
    bias = random.integers(-1, 2, n) - (couplings + couplings.T).sum(axis=1) // 2
    states = binary_states(n).astype(int)
    scores = states @ bias + (states @ couplings * states).sum(axis=1)
    search = BranchAndBound(
        np.zeros((n, 0), object), bias.astype(object), (couplings + couplings.T).astype(object)
    )
    return search, states[scores == scores.max()]


def search_with_noise(search, size, seed, known=None):
    """Move each field by up to `size`, and declare just that error."""
    roots = search._roots(NOWHERE, known)
    n = roots.fields.shape[1]
    roots.fields[0] += size * np.random.default_rng(seed).uniform(-1, 1, n)
    roots.errors[0] = (n + 2) * size
    with mock.patch.object(search, "_roots", return_value=roots):
        return search.search(NOWHERE, Budget(), known=known).states


def covers(found, best):
    return ((found[:, None] == best) | (found[:, None] == OPEN)).all(axis=2).any(axis=0).all()


@pytest.mark.parametrize("size", [0, 1e-6], ids=["of the factor", "of the fields"])
def test_no_best_state_is_lost_to_rounding(size):
    for seed in range(40):
        search, best = tied(4 + seed % 6, seed)
        assert covers(search_with_noise(search, size, seed), best)


def test_a_state_that_only_seems_better_than_a_best_one_does_not_end_the_search():
    for seed in range(40):
        search, best = tied(4 + seed % 6, seed)
        assert covers(search_with_noise(search, 1e-6, seed, best[:1].astype(np.uint8)), best)


@pytest.mark.parametrize("distance", [0, 1, 10**4, 10**30])
def test_the_declared_error_covers_the_true_one_where_fields_cancel(distance):
    random, n, unit = np.random.default_rng(0), 5, 2**70

    def draw(*shape):
        return random.integers(-(2**62), 2**62, shape).astype(object) * 255

    slopes, couplings = draw(n, 1) * bool(distance), np.triu(draw(n, n), 1)
    couplings[0, 1], x = unit - 1, Fraction(3 * distance + 1, 3)
    bias = draw(n) - slopes[:, 0] * distance
    search = BranchAndBound(slopes, bias, couplings + couplings.T)
    roots = search._roots(np.array([[x.numerator, 3]], object), None)
    for state in binary_states(n).astype(object):
        true = (state @ (slopes[:, 0] * x + bias) + state @ couplings @ state) / unit
        score = state @ roots.fields[0] + state @ np.triu(search._couplings) @ state
        assert abs(Fraction(score) - true) <= Fraction(roots.errors[0]) < 1e-8


def test_units_whose_link_underflows_are_not_taken_as_unlinked():
    couplings = np.zeros((4, 4), object)
    couplings[0, 1], couplings[2, 3] = 10**400, -1
    bias = np.array([1, 1, 1, 1], object)
    search = BranchAndBound(np.zeros((4, 0), object), bias, couplings + couplings.T)
    assert not (search.search(NOWHERE, Budget()).states[:, 2:] == OPEN).all(axis=1).any()
