"""Strategies, and the search for counterexamples."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import proofs, regions
from softdeep.proofs import falsify, strategies
from softdeep.regions import Architecture, InputError

SMALL = Architecture((1, 2, 2))


def count(machine):
    return regions.count_regions(machine).value


def size(machine):
    return sum(abs(a).sum() for a in (*machine.weights.values(), *machine.biases))


def test_random_machines_miss_the_maximum_and_a_score_finds_it(tmp_path):
    def at_most_nine(machine):
        return count(machine) <= 9

    blind = falsify(at_most_nine, strategies.machines(SMALL), examples=200)
    assert (bool(blind), blind.counterexample, blind.tried) == (False, None, 200)
    found = falsify(at_most_nine, strategies.machines(SMALL), score=count)
    regions.save(found.counterexample, tmp_path / "ten.json")
    assert count(regions.load(tmp_path / "ten.json")) == found.best_score == 10


def test_finding_nothing_gives_the_number_tried_and_the_best_score():
    found = falsify(lambda m: count(m) <= 10, strategies.machines(SMALL), score=count, examples=60)
    assert (found.refuted, found.tried, found.best_score, count(found.best)) == (False, 60, 10, 10)


def test_a_shape_outside_the_atlas_is_searched_for_a_start(monkeypatch):
    monkeypatch.setattr("softdeep.regions.extremes.composition.stored_machines", tuple)
    shape = Architecture((1, 2, 3))
    assert regions.search(shape, steps=0).count == 12
    assert (
        falsify(lambda m: True, strategies.machines(shape), score=count, examples=20).best_score
        > 12
    )


@pytest.mark.parametrize("score", [None, count])
def test_counterexamples_shrink_to_tiny_integers(score):
    found = falsify(lambda m: count(m) < 3, strategies.machines(SMALL), score=score)
    assert count(found.counterexample) == 3
    assert size(found.counterexample) <= 5


def test_steering_respects_limits_and_filters():
    seen = []
    machines = strategies.machines(SMALL, max_weight=6).filter(lambda m: m.biases[1][0] != 0)
    falsify(lambda m: seen.append(m) or count(m) < 5, machines, score=count)
    assert all(m.biases[1][0] != 0 for m in seen)
    assert max(abs(a).max() for m in seen for a in (*m.weights.values(), *m.biases)) <= 6


def test_a_tuple_is_spread_only_if_the_predicate_needs_that():
    pairs = st.tuples(st.integers(0, 9), st.integers(0, 9))
    assert falsify(lambda a, b: a < 3 or b < 2, pairs).counterexample == (3, 2)
    assert falsify(lambda pair: min(pair) < 1, pairs).counterexample == (1, 1)


def test_a_falsy_counterexample_and_a_failed_assert_are_found():
    def positive(n):
        assert n > 0
        return True

    found = falsify(positive, st.integers())
    assert (bool(found), found.counterexample) == (True, 0)


def test_a_seed_repeats_the_draws():
    def draws(seed):
        seen = []
        falsify(lambda n: seen.append(n) is None, st.integers(), examples=30, seed=seed)
        return seen

    assert draws(1) == draws(1) != draws(2)


def test_the_predicates_own_error_is_passed_on():
    with pytest.raises(ZeroDivisionError):
        falsify(lambda n: 1 / n < 2, st.integers())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: falsify(lambda n: None, st.integers()), "True or False"),
        (lambda: falsify(st.integers(), bool), "hypothesis strategy"),
        (lambda: falsify(5, st.integers()), "must be a function"),
        (lambda: falsify(bool, st.integers(), score=lambda n: float("nan")), "finite number"),
        (lambda: falsify(bool, st.integers().filter(lambda n: False), examples=2), "rejected"),
        (lambda: strategies.machines("deep"), "links must be"),
        (lambda: strategies.points(2, domain="ball"), "domain must be"),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@given(strategies.machines("rbm"), strategies.machines("dbm"))
def test_machines_of_a_kind_have_its_links_only(rbm, dbm):
    assert len(rbm.layers) == 2
    assert all(k == l + 1 for k, l in dbm.weights)


@given(strategies.arrangements(max_hyperplanes=5))
def test_an_arrangement_has_the_regions_of_its_rbm(arrangement):
    normals, offsets = arrangement
    assert normals.any(axis=1).all()
    machine = regions.rbm(normals, None, offsets)
    assert regions.count_chambers(normals, offsets).value == len(
        list(regions.count_regions(machine).regions)
    )


@given(proofs.strategies.points(3, domain="box"), proofs.strategies.points(3, domain="cube"))
def test_points_lie_in_their_domain(inside, vertex):
    assert all(0 <= x <= 1 for x in inside)
    assert set(vertex) <= {0, 1}
