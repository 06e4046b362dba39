"""Lemma 10 on the unit interval."""

from collections.abc import Iterator

import sympy

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Certified,
)
from softdeep.proofs.checks.symbolic import Equal, Let, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.algebra import TANGENT, T, s, v


def _derive() -> Iterator[Step]:
    size = 2 ** sympy.Symbol("L", integer=True, positive=True)
    rescaled = sympy.Function("R")
    yield TANGENT
    yield Let("The line after the substitution.", rescaled(s, v), T(s, size * v - 1))
    place = (s + 1) / size
    yield Equal(
        "Lines s and s + 1 cross inside (0, 1), for s from 0 to 2^L − 2.",
        rescaled(s + 1, place),
        rescaled(s, place),
    )


CLAIM = Claim(
    id="lemma10-box",
    source="Kiwaki, Lemma 10",
    title="Once rescaled, gBM(L) has 2^L regions in [0, 1]",
    statement="For suitable parameters, gBM(L) has 2^L regions in [0, 1].",
    hypotheses=("2^L v − 1 is substituted for v in Algorithm 1's machine",),
    domain="box",
    checks=(
        Symbolic("For every L, the rescaled regions are 2^L equal parts of [0, 1].", _derive),
        Certified(
            "The rescaled machine has 2^L regions, for L ≤ 6.",
            lambda: ((regions.gbm(l, rescaled=True), 2**l) for l in range(1, 7)),
            "box",
        ),
        Certified(
            "Algorithm 1's own numbers give a single region there.",
            lambda: ((regions.gbm(l), 1) for l in range(1, 7)),
            "box",
        ),
    ),
)
