"""The type of ReLU networks."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from softdeep import regions
from softdeep.regions import InputError, ReluNetwork

WEIGHTS = {(1, 0): [[1, -1], [2, 0]], (2, 1): [[1, 3]], (2, 0): [[0, 5]]}
BIASES = [[0, -1], [7]]


@pytest.mark.parametrize(("slope", "output"), [(0, 25), ("1/4", Fraction(49, 2)), (-1, 27)])
def test_the_output_is_worked_out_by_hand(slope, output):
    net = ReluNetwork((2, 2, 1), WEIGHTS, BIASES, slope)
    assert net([1, 3]).tolist() == [output]
    assert net([[1.0, 3.0]]).dtype == np.float64
    assert net([[1.0, 3.0]]).tolist() == [[output]]


@pytest.mark.parametrize("integers", [False, True])
def test_an_rbm_as_a_network_gives_minus_its_hard_min_free_energy(integers):
    shape = regions.Architecture((3, 2, 3), [(1, 0), (2, 0)])
    machine = regions.random_machine(shape, scale=4, integers=integers, rng=0)
    points = np.random.default_rng(0).integers(-3, 4, (20, 3))
    expected = -regions.hard_min_free_energy(machine, points).astype(float)
    assert ReluNetwork.from_rbm(machine)(points)[:, 0].astype(float) == pytest.approx(expected)
    with pytest.raises(InputError, match="only an RBM"):
        ReluNetwork.from_rbm(regions.gbm(2))


def test_networks_are_equal_by_value_and_survive_pickling():
    net = ReluNetwork((2, 2, 1), WEIGHTS, BIASES, "1/2")
    floats = {pair: np.float32(block) for pair, block in WEIGHTS.items()}
    same = ReluNetwork((2, 2, 1), floats, [np.float32(b) for b in BIASES], 0.5)
    assert (net.exact, same.exact, same.biases[0].dtype) == (True, False, np.float32)
    assert net == same == pickle.loads(pickle.dumps(same))
    assert hash(net) == hash(same)
    assert net != ReluNetwork((2, 2, 1), WEIGHTS, BIASES)
    assert net != ReluNetwork((2, 2, 1), {**WEIGHTS, (2, 0): [[0, 4]]}, BIASES, "1/2")


def test_random_networks_have_the_stated_variances():
    net = regions.random_network((100, 300, 400), skips=True, rng=0)
    assert net == regions.random_network((100, 300, 400), skips=True, rng=0)
    variances = [w.var() for w in net.weights.values()] + [np.concatenate(net.biases).var()]
    assert variances == pytest.approx([2 / 100, 2 / 400, 2 / 400, 1 / 4], rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([(2,)], "the input and the output"),
        ([(2, 2, 1), WEIGHTS, [[0, 0], *BIASES]], "2 vectors, one for each layer after the input"),
        ([(2, 2, 1), WEIGHTS, BIASES[::-1]], r"biases\[0\] must have shape \(2,\)"),
        ([(2, 2, 1), {(2, 1): [[1], [2]]}], "transpose it"),
        ([(2, 2, 1), WEIGHTS, BIASES, float("nan")], "negative_slope: nan"),
        ([(2, 2, 1), WEIGHTS, BIASES, [1, 2]], "negative_slope"),
    ],
)
def test_bad_parameters_are_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        ReluNetwork(*arguments)
