"""The claims pass, and they fail when a fault is planted."""

from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import strategies as st

from softdeep import proofs, regions
from softdeep.proofs.checks import Counterexample, Sampled
from softdeep.regions.counting import reference
from softdeep.regions.machines import constructions


@pytest.mark.parametrize("claim_id", proofs.catalogue())
def test_each_claim_gets_its_recorded_verdict(claim_id):
    result = proofs.verify(claim_id, examples=40)
    assert [evidence for evidence in result.evidence if not evidence.passed] == []
    assert result.verdict == result.claim.recorded


def with_couplings_times(factor):
    softdeep = constructions._softdeep

    def faulty(depth):
        weights, biases = softdeep(depth)
        return {(k, l): w * factor if l else w for (k, l), w in weights.items()}, biases

    return mock.patch.object(constructions, "_softdeep", faulty)


def with_count(change):
    count_regions = regions.count_regions

    def faulty(machine, *arguments, **options):
        true = count_regions(machine, *arguments, **options)
        value = change(machine, true.value)
        return mock.Mock(value=value, weak=true.weak, regions=true.regions, wraps=true)

    return mock.patch.object(regions, "count_regions", faulty)


def with_hard_min_as_free_energy():
    return mock.patch.object(regions, "free_energy", regions.hard_min_free_energy)


@pytest.mark.parametrize(
    ("fault", "claim_id"),
    [
        (with_couplings_times(-1), "lemma9"),
        (with_couplings_times(2), "lemma9"),
        (with_couplings_times(2), "thm11"),
        (with_count(lambda m, n: len(reference.pieces(m))), "thm5"),
        (with_count(lambda m, n: 2**m.n_hidden), "thm7"),
        (with_count(lambda m, n: n - 1), "thm7"),
        (with_hard_min_as_free_energy(), "thm2"),
    ],
)
def test_a_planted_fault_fails_the_matching_claim(fault, claim_id):
    with fault:
        result = proofs.verify(claim_id, examples=10)
    assert not result.passed
    assert result.verdict == "refuted"


def test_the_verdict_follows_the_evidence_and_not_the_record():
    true, false = (
        Sampled("", st.tuples(st.integers(0, 99)), lambda n, k=k: n < k) for k in (100, 7)
    )
    stands, falls = (Counterexample("", lambda x=x: (x, "")) for x in (True, False))

    def run(*checks):
        return proofs.verify(replace(proofs.catalogue()["thm7"], checks=checks))

    verdicts = [run(*checks).verdict for checks in ([true], [true, stands], [false], [stands], [])]
    assert verdicts == ["holds", "corrected", "refuted", "refuted", "open"]
    assert not run(true, falls).passed
    assert run(false).evidence[0].detail == "fails on 7"
