import math
import tracemalloc
from fractions import Fraction
from unittest import mock

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.regions import InputError, Machine, TooLargeError
from softdeep.regions.counting import reference
from softdeep.regions.energies import dense, enumeration

from helpers import awkward_machines, cube, gaussian, mapped, tied_machines

SCALES = st.sampled_from([Fraction(1, 1000), 1, 1000])


def ranked(machine, v):
    return sorted((reference.energy(machine, v, h), h) for h in cube(machine.n_hidden))


def soft_minimum(energies):
    with mpmath.workdps(60):
        terms = (mpmath.exp(-mpmath.mpf(e.numerator) / e.denominator) for e in energies)
        return float(-mpmath.log(mpmath.fsum(terms)))


def tiny_blocks():
    return mock.patch.object(enumeration, "_BLOCK_BITS", 3)


@given(awkward_machines(max_hidden=7), st.data())
def test_the_minimising_state_is_exact_and_the_first_of_equals(machine, data):
    rows = data.draw(st.lists(strategies.points(machine.n_visible), min_size=1, max_size=3))
    least, states = zip(*(ranked(machine, v)[0] for v in rows), strict=True)
    assert list(map(tuple, regions.hard_min_state(machine, rows))) == list(states)
    assert list(map(tuple, regions.hard_min_state(machine, np.array(rows, float)))) == list(states)
    if machine.exact:
        assert regions.hard_min_free_energy(machine, rows).tolist() == list(least)


@given(tied_machines(max_hidden=7), SCALES, st.data())
def test_sums_over_hidden_states_match_their_definitions(machine, scale, data):
    machine, v = machine.scale(scale), data.draw(strategies.points(machine.n_visible))
    energies = [energy for energy, _ in ranked(machine, v)]
    bounds, near = regions.free_energy_bounds(machine, v), {"rel": 1e-12, "abs": 1e-10}
    assert regions.free_energy(machine, v) == pytest.approx(soft_minimum(energies), **near)
    assert bounds.free_energy == pytest.approx(soft_minimum(energies), **near)
    assert bounds.residual_energy == pytest.approx(soft_minimum(energies[1:]), **near)
    assert bounds.lower_bound <= bounds.free_energy <= bounds.hard_min
    assert bounds.free_energy - 1e-10 <= bounds.mean_field <= bounds.hard_min


@given(tied_machines(max_hidden=6), SCALES)
def test_sums_over_all_units_match_their_definitions(machine, scale):
    machine, vertices = machine.scale(scale), cube(machine.n_visible)
    everything = sorted((e, v, h) for v in vertices for e, h in ranked(machine, v))
    log_z = -soft_minimum(e for e, _, _ in everything)
    assert regions.log_partition(machine) == pytest.approx(log_z, rel=1e-12)
    assert regions.probability(machine, vertices).sum() == pytest.approx(1)
    ground = regions.ground_state(machine)
    assert (ground.energy, ground.visible, ground.hidden) == everything[0]


@pytest.mark.parametrize("integers", [False, True])
def test_results_do_not_depend_on_how_the_states_are_cut_into_blocks(integers):
    shape = regions.Architecture((2, 3, 3, 3))
    machine = regions.random_machine(shape, integers=integers, rng=3)
    rows = [(0, 0), (1, 1), (-2, 1)]
    with tiny_blocks():
        states = regions.hard_min_state(machine, rows)
        bounds = regions.free_energy_bounds(machine, rows)
        free = regions.free_energy(machine, rows)
    for i, v in enumerate(rows):
        energies, order = zip(*ranked(machine, v), strict=True)
        assert tuple(states[i]) == order[0]
        assert free[i] == pytest.approx(soft_minimum(energies))
        assert bounds.residual_energy[i] == pytest.approx(soft_minimum(energies[1:]))


def test_a_sparse_machine_with_many_kinds_of_unit_is_summed_right():
    # A chain is too long for the exact choice of units to sum out, and has a transfer matrix.
    n = 44
    machine = Machine([1] * n, {(k + 1, k): [[0.7]] for k in range(n - 1)})
    step = np.array([[1, 1], [1, math.exp(0.7)]])
    expected = math.log(np.linalg.matrix_power(step, n - 1).sum())
    assert regions.log_partition(machine) == pytest.approx(expected)


def test_a_wide_rbm_is_summed_in_closed_form():
    machine = gaussian((784, 1500), "rbm")
    v = np.random.default_rng(0).integers(2, size=(4, 784))
    inputs, linear = v @ machine.weights[1, 0].T + machine.biases[1], v @ machine.biases[0]
    expected = -linear - np.logaddexp(0, inputs).sum(axis=1)
    assert regions.free_energy(machine, v) == pytest.approx(expected)
    assert regions.free_energy_bounds(machine, v).mean_field == pytest.approx(expected)
    assert (regions.hard_min_state(machine, v) == (inputs > 0)).all()


def test_memory_does_not_grow_with_the_number_of_states():
    machine = gaussian([1] * 25)  # E_res visits every state.
    tracemalloc.start()
    regions.free_energy_bounds(machine, [0.5])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24 * 8 / 5


def test_restarts_find_a_better_mean_field_than_the_minimiser_leads_to():
    # The minimiser turns unit 1 on and so freezes six others, which have more entropy with it off.
    machine = Machine((1, 1, 6), {(2, 1): [[-20]] * 6}, [[0], [1], [0] * 6])
    nearest = regions.free_energy_bounds(machine, [0], restarts=0).mean_field
    assert nearest == pytest.approx(-math.log(1 + math.e), rel=1e-5)
    best = regions.free_energy_bounds(machine, [0], restarts=50).mean_field
    assert best == pytest.approx(-6 * math.log(2))


def test_mean_field_settles_at_the_fixed_point_beside_the_minimiser():
    machine, mean = Machine((1, 1, 1), {(2, 1): [[7]]}, [[0], [-3], [-3]]), 1.0
    for _ in range(200):
        mean = 1 / (1 + math.exp(3 - 7 * mean))
    entropy = -mean * math.log(mean) - (1 - mean) * math.log(1 - mean)
    expected = -7 * mean**2 + 6 * mean - 2 * entropy
    assert regions.free_energy_bounds(machine, [0]).mean_field == pytest.approx(expected)


def test_a_machine_without_hidden_units_has_a_linear_free_energy():
    machine = Machine((2,), biases=[[1, -2]])
    assert (
        regions.hard_min_free_energy(machine, [3, 1]) == regions.free_energy(machine, [3, 1]) == -1
    )
    assert regions.free_energy_bounds(machine, [3, 1]) == regions.FreeEnergyBounds(
        -1, -1, -1, -1, math.inf
    )


def test_results_have_the_shape_and_the_type_of_their_inputs():
    machine = regions.gbm(3)
    assert type(regions.hard_min_free_energy(machine, [1])) is Fraction
    assert type(regions.hard_min_free_energy(machine, [1.0])) is float
    assert regions.free_energy(machine, np.ones((4, 1), bool)).shape == (4,)
    assert regions.hard_min_state(machine, np.zeros((0, 1))).shape == (0, 3)
    assert regions.energy(machine, [[0], [1]], [1, 0, 0]).tolist() == [0, -1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: regions.free_energy(m, [1, 2]), InputError, r"shape \(1,\) or \(batch, 1\)"),
        (lambda m: regions.free_energy(m, [np.nan]), InputError, "not a finite number"),
        (lambda m: regions.log_probability(m, [0.5]), InputError, "0 and 1"),
        (lambda m: regions.energy(m, [0], [2, 0]), InputError, "0 and 1"),
        (lambda m: regions.free_energy("gbm:2", [0]), InputError, "expected a Machine"),
        (lambda m: regions.free_energy(m.scale(10**400), [1]), TooLargeError, "range of floats"),
        (lambda m: regions.free_energy(regions.gbm(70), [1]), TooLargeError, "69 coupled units"),
        (lambda m: regions.log_partition(gaussian((99, 99))), TooLargeError, "99 coupled units"),
    ],
)
def test_bad_requests_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(regions.gbm(2))


@given(awkward_machines(kind="sdbm", max_visible=2, max_hidden=8), SCALES, st.integers(6, 9))
def test_matrix_products_agree_with_plain_enumeration(machine, scale, at_once):
    machine, rows = machine.scale(scale), cube(machine.n_visible)

    def results():
        exact = regions.hard_min_state(machine, rows).tolist(), regions.ground_state(machine)
        try:
            return exact, [regions.log_partition(machine), *regions.free_energy(machine, rows)]
        except TooLargeError:
            return exact, []

    expected = results()
    with (
        mock.patch.object(enumeration, "_DENSE_FROM", 3),
        mock.patch.object(dense, "_AT_ONCE", at_once),
    ):
        actual = results()
    assert actual[0] == expected[0]
    assert actual[1] == pytest.approx(expected[1], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-3, 1, 30, 1e3])
def test_twenty_dense_units_are_summed_right_at_any_temperature(scale):
    machine = gaussian([1] * 20).scale(scale)
    quick = regions.log_partition(machine), regions.ground_state(machine)
    with mock.patch.object(enumeration, "_DENSE_FROM", 99):
        assert quick == (
            pytest.approx(regions.log_partition(machine)),
            regions.ground_state(machine),
        )


def test_a_huge_weight_does_not_hide_that_matrix_products_underflowed():
    machine = gaussian([1] * 20).scale(1e20)
    assert regions.log_partition(machine) == pytest.approx(-regions.ground_state(machine).energy)


def test_a_large_batch_is_exact_too():
    machine = mapped(gaussian((18, 20), "rbm"), Fraction)
    rows = np.random.default_rng(0).integers(2, size=(20, 18))
    states = regions.hard_min_state(machine, rows).tolist()
    expected = [reference.energy(machine, v, h) for v, h in zip(rows.tolist(), states, strict=True)]
    assert regions.hard_min_free_energy(machine, rows).tolist() == expected


@pytest.mark.parametrize("s", [0, 1, 349_525, 2**20 - 1])
def test_the_minimiser_is_found_where_matrix_products_rule_out_few_states(s):
    state = regions.hard_min_state(regions.gbm(20), [Fraction(2 * s - 1, 2)])
    assert sum(int(bit) << k for k, bit in enumerate(state)) == s
