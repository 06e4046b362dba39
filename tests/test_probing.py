"""Branch and bound, and counting by probing, each forced on machines that are too small for it."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import regions
from softdeep.regions import Box, Points, Triangle
from softdeep.regions.counting import reference
from softdeep.regions.counting.methods import choice
from softdeep.regions.energies import Minimiser

from helpers import (
    CASES,
    after,
    assert_regions,
    awkward_machines,
    box_walls,
    cube,
    gaussian,
    mapped,
    probed,
    searched,
    tied_machines,
)


def by_states():
    return mock.patch.object(choice, "_PROBE_FROM", 10**9)


@given(awkward_machines(max_hidden=7), st.data())
def test_the_search_finds_the_first_state_of_least_energy(machine, data):
    point = st.lists(st.integers(-6, 6), min_size=machine.n_visible, max_size=machine.n_visible)
    rows = [[Fraction(x, 2) for x in row] for row in data.draw(st.lists(point, min_size=1))]
    pieces = reference.pieces(machine)
    with searched():
        states = regions.hard_min_state(machine, rows)
    for row, state in zip(rows, states.tolist(), strict=True):
        assert tuple(state) == min(pieces[piece] for piece in reference.lowest(pieces, row))


@given(awkward_machines(max_hidden=7))
def test_the_search_gives_the_same_counts_over_points_and_the_same_ground_state(machine):
    def results():
        counts = [
            regions.count_regions(machine, d) for d in ("cube", Points(cube(machine.n_visible)))
        ]
        return [(c.value, c.weak, list(c.regions)) for c in counts], regions.ground_state(machine)

    expected = results()
    with searched():
        assert results() == expected


@pytest.mark.parametrize(("machine", "counts"), CASES)
def test_awkward_machines_have_their_known_counts(machine, counts):
    with probed(), searched():
        for domain in ("space", "box", "cube"):
            assert regions.count_regions(machine, domain).value == counts[domain]


@given(awkward_machines())
def test_probing_finds_the_reference_regions(machine):
    pieces, d = reference.pieces(machine), machine.n_visible
    low, high = [Fraction(-3, 2)] * d, [Fraction(1)] * d
    with probed():
        assert_regions(machine, regions.count_regions(machine), reference.regions(pieces))
        in_box = regions.count_regions(machine, Box(low, high))
    assert_regions(machine, in_box, reference.regions(pieces, box_walls(low, high)))


@given(awkward_machines().filter(lambda machine: machine.n_visible == 2))
def test_every_method_finds_the_reference_regions_in_a_triangle(machine):
    triangle = Triangle([-2, -1], [3, -1], [-2, 4])
    walls = [tuple(map(Fraction, wall)) for wall in ([1, 0, 2], [0, 1, 1], [-1, -1, 2])]
    expected = reference.regions(reference.pieces(machine), walls)
    for method in (probed, by_states):
        with method():
            count = regions.count_regions(machine, triangle)
        assert_regions(machine, count, expected)
        assert all(min(x + 2, y + 1, 2 - x - y) > 0 for x, y in (r.witness for r in count.regions))
        assert sum(cell.area for cell in count.cells) == Fraction(1, 2)


def tie_ridden(layers, seed):
    shape = regions.Architecture(layers, "sdbm")
    machine = regions.random_machine(shape, scale=1 + seed % 2, integers=True, rng=seed)
    random = np.random.default_rng(seed)
    return mapped(machine, lambda x: x * int(random.random() < 0.4)) if seed > 1 else machine


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layers", [(1, 18, 18), (1, 9, 9, 9), (2, 14, 14), (3, 10, 10)])
def test_the_two_methods_agree_on_larger_machines_full_of_ties(layers, seed):
    machine, found = tie_ridden(layers, seed), []
    for method in (probed, by_states):
        with method():
            found.append(sorted(r.state for r in regions.count_regions(machine).regions))
    assert found[0] == found[1]


@pytest.mark.parametrize("seed", range(4))
def test_search_and_enumeration_agree_on_larger_machines_full_of_ties(seed):
    machine, rows = tie_ridden((4, 15, 15), seed), cube(4)
    with mock.patch.object(Minimiser, "_is_searched", return_value=False):
        expected = regions.hard_min_state(machine, rows)
    with searched():
        assert (regions.hard_min_state(machine, rows) == expected).all()


def test_units_without_input_are_not_listed_in_every_combination():
    machine = regions.Machine(
        (1, 1, 200), {(1, 0): [[1]], (2, 1): [[-1]] * 200}, [[0], [0], [0] * 200]
    )
    with probed(), searched():
        assert regions.count_regions(machine).value == 2
        assert not regions.hard_min_state(machine, [0]).any()


@given(tied_machines(max_hidden=7), st.sampled_from(["space", Box(-2, 3)]), st.integers(0, 12))
def test_a_stopped_probe_gives_true_bounds(machine, domain, polls):
    truth = regions.count_regions(machine, domain).value
    with probed():
        stopped = regions.count_regions(machine, domain, stop=after(polls))
    assert stopped.lower <= truth <= stopped.upper


def test_a_stopped_probe_keeps_the_regions_that_it_has_found():
    machine, calls = gaussian((2, 24, 24)), []
    total = regions.count_regions(machine, stop=lambda: calls.append(1)).value
    with mock.patch.object(choice, "sampled_lower_bound", return_value=1):
        stopped = regions.count_regions(machine, stop=after(len(calls) - 6))
    assert total == 615
    assert total / 2 < stopped.lower <= total < stopped.upper
