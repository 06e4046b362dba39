import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

from softdeep import regions
from softdeep.regions import Architecture, InputError, Machine, TooLargeError
from softdeep.regions.counting import reference

from helpers import cube, gaussian, tied_machines


def test_a_machine_is_immutable_and_owns_its_arrays():
    weights = np.ones((2, 1))
    machine = regions.rbm(weights)
    weights[0, 0] = 5
    assert machine.weights[1, 0][0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        machine.weights[1, 0][0, 0] = 2
    with pytest.raises(ValueError, match="WRITEABLE"):
        machine.biases[0].flags.writeable = True
    with pytest.raises(TypeError):
        machine.weights[1, 0] = weights
    with pytest.raises(AttributeError):
        machine.layers = (1,)


def test_floats_stay_floats_and_a_mix_is_held_exactly():
    assert regions.rbm(np.ones((2, 1), np.float32)).biases[1].dtype == np.float32
    assert not regions.rbm([[0.1]], [0.0], [0.5]).exact
    mixed = regions.rbm([[0.1]], [2**70 + 1], ["0.1"])
    assert mixed.exact
    assert mixed.weights[1, 0][0, 0] == Fraction(3602879701896397, 2**55)
    assert (mixed.biases[0][0], mixed.biases[1][0]) == (2**70 + 1, Fraction(1, 10))
    assert regions.rbm([[0.5, 2**70 + 1]]).weights[1, 0][0, 1] == 2**70 + 1


def test_a_missing_block_is_zero():
    machine = Machine((2, 3, 1), {(1, 0): np.ones((3, 2))})
    assert (2, 0) not in machine.weights
    assert machine.weights[2, 0].tolist() == [[0, 0]]
    assert machine == machine.replace(weights={(2, 0): [[0, 0]]})
    assert hash(machine) == hash(machine.replace(weights={(2, 0): [[0, 0]]}))
    assert machine != machine.replace(weights={(2, 0): [[0, 1]]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((),), "layers is empty"),
        (((2, 0),), r"layers\[1\] must be a whole number"),
        (((2, 1.5),), r"layers\[1\] must be a whole number"),
        (((2, 3), {(1, 0): np.ones((2, 3))}), "transpose"),
        (((2, 3), {(0, 1): np.ones((2, 3))}), "higher layer first"),
        (((2, 3), {(1, 1): np.ones((3, 3))}), "inside a layer.*a layer of its own"),
        (((2, 3), {(0, 0): np.ones((2, 2))}), "inside a layer.*move no region"),
        (((2, 3), {(2, 0): [[1]]}), "numbered 0 to 1"),
        (((1, 2), {(1, 0): [[1], [2, 3]]}), "unequal length"),
        (((1, 2), {(1, 0): [[1], [np.nan]]}), r"weights\[1, 0\]\[1\]\[0\]: nan"),
        (((1, 1), {(1, 0): np.array([[np.inf]])}), "not a finite number"),
        (((1, 1), {(1, 0): [[1j]]}), "not a real number"),
        (((1, 1), {(1, 0): [["one"]]}), "'one' is not a number"),
        (((1, 1), [[1]]), "weights must map"),
        (((1, 1), {}, [[0]]), "needs 2 vectors"),
        (((1, 1), {}, [[0], [0, 0]]), r"biases\[1\] must have shape"),
    ],
)
def test_a_bad_machine_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Machine(*arguments)


@given(tied_machines())
def test_adding_and_dropping_a_unit_restores_the_machine(machine):
    for layer in range(len(machine.layers) + 1):
        links = {l: [1] * n for l, n in enumerate(machine.layers) if l != layer}
        larger = machine.add_unit(layer, weights=links, bias=3)
        assert sum(larger.layers) == sum(machine.layers) + 1
        assert larger.drop_unit(layer, larger.layers[layer] - 1) == machine


def test_a_new_unit_gets_its_weights():
    machine = regions.gbm(2).add_unit(1, weights={0: [5], 2: [7]}, bias=-1)
    assert regions.energy(machine, [2], [0, 1, 1]) == -(5 * 2 + 2 * 2 + 7 - 1 - 1)
    assert not gaussian((2, 2)).add_unit(2).exact


def test_dropping_a_layers_last_unit_renumbers_the_rest():
    machine = regions.gbm(3).drop_unit(2, 0)
    assert {p: w.item() for p, w in machine.weights.items()} == {(1, 0): 1, (2, 0): 4, (2, 1): -4}


def test_scaling_scales_the_energy():
    assert regions.energy(regions.gbm(3).scale("1/3"), [1], [1, 1, 1]) == Fraction(14, 3)
    assert not gaussian((2, 2)).scale(2).exact


def test_machines_and_architectures_survive_pickling():
    shape = Architecture((2, 2), {(1, 0): [[1, 0], [0, 1]]}, name="pairs")
    assert pickle.loads(pickle.dumps(shape)) == shape
    assert copy.deepcopy(shape).name == "pairs"
    assert pickle.loads(pickle.dumps(regions.gbm(3))) == regions.gbm(3)


@pytest.mark.parametrize("depth", [0, 1, 3, 5])
@pytest.mark.parametrize("rescaled", [False, True])
def test_softdeep_has_the_energy_of_a_binary_counter(depth, rescaled):
    machine, v = regions.gbm(depth, rescaled=rescaled, beta="7/3"), Fraction(2, 7)
    u = 2**depth * v - 1 if rescaled else v
    for state in cube(depth):
        s = sum(bit << k for k, bit in enumerate(state))
        assert reference.energy(machine, [v], state) == Fraction(7, 3) * (-s * u + s * (s - 1) // 2)


def test_softdeep_stays_exact_past_64_bits():
    assert regions.gbm(70).weights[70, 69].item() == -(2**137)


def test_a_bundle_falls_into_its_copies():
    parts = regions.independent_parts(regions.bundle(2, 2, n_visible=3))
    assert parts == [[(0, 0), (1, 0), (2, 0)], [(0, 1), (1, 1), (2, 1)], [(0, 2)]]


def test_the_architecture_is_recognised_from_the_non_zero_weights():
    sdbm = gaussian((2, 2, 2))
    assert sdbm.architecture == Architecture((2, 2, 2), "sdbm")
    assert sdbm.replace(weights={(2, 0): np.zeros((2, 2))}).architecture.kind == "dbm"
    assert sdbm.replace(weights={(2, 1): None}).architecture.kind == "rbm"
    assert regions.to_networkx(sdbm).number_of_edges() == 12


def test_random_machines_follow_their_seed_and_their_mask():
    shape = Architecture((2, 2), {(1, 0): [[1, 0], [0, 1]]})
    machine = regions.random_machine(shape, rng=1)
    assert machine.architecture == shape
    assert machine == regions.random_machine(shape, rng=1) != regions.random_machine(shape, rng=2)
    wide = regions.random_machine(Architecture((9, 9)), scale=2, integers=True, rng=0)
    assert set(wide.weights[1, 0].flat) == {-2, -1, 0, 1, 2}


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Architecture((2, 2, 2), "rbm"), InputError, "one hidden layer"),
        (lambda: Architecture((2, 2), "cnn"), InputError, "links must be"),
        (lambda: Architecture((1, 1), {(1, 0): [[2]]}), InputError, "only 0 and 1"),
        (lambda: regions.gbm(-1), InputError, "depth"),
        (lambda: regions.gbm(2, beta=0), InputError, "beta must be positive"),
        (lambda: regions.gbm(100_000), TooLargeError, "hidden layers"),
        (lambda: regions.bundle(10_000, 10), TooLargeError, "exact weights"),
        (lambda: regions.bundle(3, 2, n_visible=2), InputError, "n_visible"),
        (lambda: regions.random_machine((2, 2)), InputError, "expected an Architecture"),
        (lambda: regions.random_machine(Architecture((1, 1)), rng="x"), InputError, "rng"),
        (lambda: regions.gbm(1).drop_unit(0, 0), InputError, "only visible unit"),
    ],
)
def test_bad_recipes_are_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_fan_in_counts_each_units_own_links_from_below():
    masks = {
        (1, 0): np.ones((2, 4), bool),
        (2, 0): [[True] * 4, [False] * 4],
        (2, 1): [[True, False], [True, True]],
    }
    shape = regions.Architecture((4, 2, 2), masks)
    plain, scaled = (regions.random_machine(shape, fan_in=f, rng=0) for f in (False, True))
    for pair, links in {(1, 0): [4, 4], (2, 0): [5, 2], (2, 1): [5, 2]}.items():
        assert scaled.weights[pair] * np.sqrt(links)[:, None] == pytest.approx(plain.weights[pair])
    assert np.array_equal(np.concatenate(scaled.biases), np.concatenate(plain.biases))
    with pytest.raises(regions.InputError, match="no integers"):
        regions.random_machine(shape, fan_in=True, integers=True)
