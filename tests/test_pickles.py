"""tests/data/release1.pickle holds objects as the first release pickled them."""

import pickle
from fractions import Fraction

import pytest

from softdeep import regions

from helpers import DATA


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((DATA / "release1.pickle").read_bytes())


def test_machines_and_architectures_load(stored):
    assert stored["machines"] == [
        regions.gbm(3, rescaled=True, beta="7/3"),
        regions.rbm([[0.5, -1.25]]),
    ]
    links = {(1, 0): [[1], [0]], (2, 1): [[1, 1], [0, 1]]}
    assert stored["architecture"] == regions.Architecture((1, 2, 2), links)
    assert stored["architecture"].name == "mine"


def test_counts_load_with_their_regions(stored):
    assert [count.value for count in stored["counts"]] == [16, 4, 4, 6, 4, 16, 2]
    for count in stored["counts"]:
        assert list(count.regions) == list(
            regions.count_regions(count.machine, count.domain).regions
        )
    assert list(stored["counts"][4].breakpoints) == [Fraction(k, 4) for k in (1, 2, 3)]
    assert (stored["stopped"].lower, stored["stopped"].upper) == (2, 2**40)


def test_other_results_load(stored):
    found = {type(result).__name__: result for result in stored["results"]}
    assert len(found) == 18
    assert found["ChamberCount"].value == 4
    assert found["Explanation"].reasons[0].kind == "parallel"
    assert found["SearchResult"].upper_bound.source == "Theorem 5"
    assert found["Evidence"].derivation[0].text.startswith("T(s, v)")
    assert found["Falsification"].counterexample == (1,)
    assert found["TooLargeError"].cause == "too large"


@pytest.mark.parametrize("layers", [(1, 3), (1, 3, 3), (2, 4, 4), (2, 5), (6, 2, 2)])
@pytest.mark.parametrize("domain", ["space", regions.Box(-99, 99), "cube"])
def test_what_a_method_found_is_plain_data(layers, domain):
    machine = regions.random_machine(regions.Architecture(layers), rng=0)
    count = regions.count_regions(machine, domain)
    copy = pickle.loads(pickle.dumps(count._found))
    assert [tuple(copy.state(i)) for i in range(count.value)] == [r.state for r in count.regions]
