import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import regions

from helpers import awkward_machines, gaussian


def explained(machine, domain="space"):
    return regions.explain_count(regions.count_regions(machine, domain))


@given(awkward_machines(), st.sampled_from(["space", "box", "cube"]))
def test_the_bound_holds_and_a_shortfall_always_has_a_reason(machine, domain):
    count = regions.count_regions(machine, domain)
    explanation = regions.explain_count(count)
    assert count.value <= explanation.bound
    assert bool(explanation.reasons) == (count.value < explanation.bound)


@pytest.mark.parametrize(
    ("machine", "domain", "kind", "words", "units"),
    [
        (regions.rbm([[1], [0]]), "space", "constant", "same value", [(1, 1)]),
        (regions.rbm([[2], [1]], None, [-1, 5]), "box", "constant", "same value", [(1, 1)]),
        (regions.rbm([[1, 2], [-2, -4]]), "space", "parallel", "same hyperplane", [(1, 0), (1, 1)]),
        (
            regions.rbm([[1, 2], [1, 2]], None, [0, 1]),
            "space",
            "parallel",
            "parallel",
            [(1, 0), (1, 1)],
        ),
        (regions.rbm([[1, 0, 0], [0, 1, 0], [1, 1, 0]]), "space", "rank", "rank 2", []),
        (regions.rbm([[1], [1]]), "space", "merged", "distinct pieces: 3", []),
        (regions.gbm(3), "box", "outdone", "7 of 8", []),
    ],
)
def test_each_cause_is_named(machine, domain, kind, words, units):
    (reason,) = (r for r in explained(machine, domain).reasons if r.kind == kind)
    assert words in reason.text
    assert list(reason.units) == units


def test_the_bound_is_the_architectures():
    assert explained(gaussian((2, 4), "rbm")).bound == 11
    assert explained(gaussian((3, 3, 9), "dbm")).bound == 8
    assert explained(regions.gbm(3)).reasons == ()


def test_units_that_never_switch_are_found_in_a_large_machine():
    machine = gaussian((30, 200), "rbm")
    through = [[0] * 30, [1] * 30]
    first, second = regions.hard_min_state(machine, through)
    constant = explained(machine, regions.Segment(*through)).reasons[0]
    assert [i for _, i in constant.units] == (first == second).nonzero()[0].tolist()


def test_the_bound_is_the_least_that_is_known():
    best = next(e for e in regions.atlas() if e.architecture == regions.Architecture((1, 2, 2)))
    explanation = regions.explain_count(regions.count_regions(best.machine))
    assert (explanation.bound, explanation.source, explanation.reasons) == (
        10,
        "the chain lemma",
        (),
    )
