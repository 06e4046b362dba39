"""The signs in the proof of Lemma 9."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Counterexample,
)
from softdeep.proofs.checks.symbolic import Equal, Let, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.algebra import HALF, TANGENT, T, s


def _derive() -> Iterator[Step]:
    w, slope, gap, touch = sympy.symbols("w B C xi", real=True)
    yield TANGENT
    yield Let("Eq. 20, with w for w(L, 0).", slope, -w)
    yield Let("Where the line of the lower units' number s touches.", touch, s - HALF)
    yield Let("The change of intercept that tangency needs.", gap, T(s + w, 0) - T(s, 0))
    yield Equal("Eq. 22, with a plus in front.", gap, w * s + (w**2 - w) / 2)
    yield Equal("Eq. 23, as printed.", gap, w**2 / 2 + w * touch)
    yield Equal("Eq. 24, with a minus.", gap, slope**2 / 2 - slope * touch)


def _plus_gives_two_regions() -> tuple[bool, str]:
    counts = [audit.count(audit.with_couplings_times(regions.gbm(l), -1)) for l in range(2, 6)]
    return counts == [2] * 4, f"regions for L = 2 to 5: {counts}"


def _intercept_change(*lower: int) -> Fraction:
    machine = regions.gbm(len(lower) + 1)
    return Fraction(
        regions.energy(machine, [0], [*lower, 1]) - regions.energy(machine, [0], [*lower, 0])
    )


def _equations_miss() -> tuple[bool, str]:
    w, number, slope, touch = 2, 1, -1, Fraction(-1, 2)
    eq22, eq24 = -w * number + Fraction(w**2 - w, 2), Fraction(slope**2, 2) + slope * touch
    true22, true24 = _intercept_change(1), _intercept_change()
    figures = (
        f"Eq. 22 gives {eq22} for {true22} at L = 2, x₁ = 1; Eq. 24 gives {eq24} for {true24} at "
        "L = 1"
    )
    return eq22 != true22 and eq24 != true24, figures


CLAIM = Claim(
    id="lemma9-signs",
    source="Kiwaki, proof of Lemma 9",
    title="Three signs are wrong, and the lemma stands",
    statement=(
        "The proof takes w(L, l) = +w(L, 0) 2^(l−1), and reaches C = B²/2 + B ξ through Eqs. 22 "
        "to 24."
    ),
    recorded="corrected",
    correction=(
        "The weight is negative, as in Algorithm 1. Eq. 22's first term is then positive, and Eq. "
        "24 is C = B²/2 − B ξ. Eq. 23 and the lemma stand."
    ),
    checks=(
        Counterexample("With positive links, gBM(L) has two regions.", _plus_gives_two_regions),
        Counterexample("As printed, the equations disagree with the energy.", _equations_miss),
        Symbolic("The corrected equations are what tangency needs.", _derive),
    ),
)
