"""Boxes with many more coordinates than hidden units."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import regions
from softdeep.regions import Box
from softdeep.regions.counting import Problem, reference
from softdeep.regions.counting.methods import choice, zonotope

from helpers import CASES, after, assert_regions, awkward_machines, box_walls, gaussian


def in_zonotope():
    def count(problem, budget):
        if not problem.dimension:
            return choice.count_if_independent(problem)
        return zonotope.count_in_zonotope(problem, budget)

    return mock.patch.object(choice, "_count", count)


@given(awkward_machines(), st.sampled_from([1, 60]))
def test_the_zonotope_has_the_reference_regions(machine, newton_steps):
    low, high = [Fraction(-3, 2)] * machine.n_visible, [Fraction(1)] * machine.n_visible
    with in_zonotope(), mock.patch.object(zonotope, "_STEPS", newton_steps):
        count = regions.count_regions(machine, Box(low, high))
    assert_regions(
        machine, count, reference.regions(reference.pieces(machine), box_walls(low, high))
    )
    assert all(low[0] < x < 1 for region in count.regions for x in region.witness)


@pytest.mark.parametrize(("machine", "counts"), [c for c in CASES if c.values[0].n_hidden <= 10])
def test_awkward_machines_have_their_known_counts(machine, counts):
    with in_zonotope():
        assert regions.count_regions(machine, "box").value == counts["box"]


@pytest.mark.parametrize("kind", ["rbm", "dbm", "sdbm"])
def test_it_agrees_with_the_search_over_states_on_a_wide_box(kind):
    machine, box = gaussian((20, 7) if kind == "rbm" else (20, 4, 3), kind), Box(0, "1/8")
    count = regions.count_regions(machine, box)
    with mock.patch.object(zonotope, "suits", return_value=False):
        expected = regions.count_regions(machine, box)
    assert count.method == zonotope.METHOD != expected.method
    assert sorted(r.state for r in count.regions) == sorted(r.state for r in expected.regions)


@pytest.mark.parametrize("nudge", [-1, 0, 1])
def test_a_corner_that_is_cut_off_by_less_than_rounding_is_a_region(nudge):
    for seed in range(10):
        weights = [int(w) for w in np.random.default_rng(seed).integers(2**58, 2**60, 40)]
        machine = regions.rbm([weights], hidden_bias=[nudge - sum(weights)])
        assert regions.count_regions(machine, "box").value == 1 + (nudge > 0)


def test_a_box_of_images_is_counted_and_stopped_without_writing_out_its_walls():
    machine = regions.rbm(abs(gaussian((3072, 4), "rbm").weights[1, 0]))
    with mock.patch.object(
        Problem, "walls", property(lambda p: np.zeros((0, 1)) if not p.bounds else 1 / 0)
    ):
        stopped = regions.count_regions(machine, "box", stop=after(0))
        # Positive weights and no biases: every unit is on all over the open box.
        assert regions.count_regions(machine, "box").value == 1
    assert (stopped.lower, stopped.upper) == (1, 16)


@pytest.mark.parametrize("size", [2**30, 2**52, 2**70])
def test_units_whose_weights_differ_by_less_than_rounding_need_not_cross_in_the_box(size):
    weights = [[10 * size] * 3, [10 * size, 10 * size, 10 * size + 1]]
    machine = regions.rbm(weights, hidden_bias=[-15 * size, -14 * size])
    assert regions.count_regions(machine).value == 4
    assert regions.count_regions(machine, "box").value == 3


@pytest.mark.parametrize(("bias", "expected"), [(-3601, 4), (-3501, 4), (-3500, 3), (-3499, 3)])
def test_two_units_that_cross_by_a_wall_have_four_regions_only_if_it_is_inside(bias, expected):
    machine = regions.rbm([[-1000, 10_000], [1000, 10_000]], hidden_bias=[bias, -5500])
    assert regions.count_regions(machine, "box").value == expected
