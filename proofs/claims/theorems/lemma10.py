"""Lemma 10: gBM(L) gives every hidden state a region."""

from collections.abc import Iterator

import sympy

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Certified,
    Exhaustive,
)
from softdeep.proofs.checks.symbolic import Equal, Greater, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.algebra import HALF, TANGENT, T, s


def _derive() -> Iterator[Step]:
    d, top = sympy.symbols("d L", integer=True, positive=True)
    k = sympy.Symbol("k", integer=True)
    yield TANGENT
    yield Greater(
        "By Lemma 9, a state's energy is T at the number s that it spells. Each digit outweighs "
        "all the lower ones, so the 2^L numbers differ.",
        2 ** (top - 1),
        sympy.Sum(2 ** (k - 1), (k, 1, top - 1)),
    )
    for reason, other in (
        ("Where line s touches, each later line is higher,", s + d),
        ("and so is each earlier one.", s - d),
    ):
        yield Greater(reason, T(other, s - HALF), T(s, s - HALF))
    yield Equal("Neighbouring lines cross at whole numbers.", T(s + 1, s), T(s, s))


def _has_the_breakpoints(depth: int) -> bool:
    count = regions.count_regions(regions.gbm(depth))
    return count.value == 2**depth and list(count.breakpoints) == list(range(2**depth - 1))


CLAIM = Claim(
    id="lemma10",
    source="Kiwaki, Lemma 10",
    title="One visible unit is enough for 2^L regions",
    statement=(
        "For suitable parameters, a machine with one visible unit and L fully linked hidden units "
        "has 2^L regions."
    ),
    hypotheses=("v ranges over all real numbers",),
    checks=(
        Symbolic(
            "For every L, each line is strictly the lowest where it touches the parabola.", _derive
        ),
        Certified(
            "Algorithm 1's gBM(L) has 2^L regions, for L ≤ 7.",
            lambda: ((regions.gbm(depth), 2**depth) for depth in range(1, 8)),
        ),
        Exhaustive(
            "Its regions meet at 0, 1, …, 2^L − 2, for every L ≤ 10.",
            range(1, 11),
            _has_the_breakpoints,
        ),
    ),
)
