"""Lemma 10: gBM(L) gives every hidden state a region. On Rⁿ, the box and the cube."""

from collections.abc import Iterator

import sympy

from softdeep import regions
from softdeep.proofs.checks import Certified, Counterexample, Exhaustive
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.claims.shared import HALF, TANGENT, T, s, v
from softdeep.proofs.formal import Formal
from softdeep.proofs.symbolic import Equal, Greater, Let, Step, Symbolic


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


LEMMA10 = Claim(
    id="lemma10",
    source="Kiwaki, Lemma 10",
    title="One visible unit is enough for 2^L regions",
    statement=(
        "For suitable parameters, a machine with one visible unit and L fully linked hidden units "
        "has 2^L regions."
    ),
    hypotheses=("v ranges over all real numbers",),
    checks=(
        Formal("Algorithm 1's gBM(L) has exactly 2^L regions, for every L.", "lemma10"),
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


def _derive_box() -> Iterator[Step]:
    before, after = sympy.symbols("s r", integer=True, nonnegative=True)
    size, place, rescaled = sympy.Symbol("n"), sympy.Function("p"), sympy.Function("R")
    yield TANGENT
    yield Let("The number 2^L of lines, if r of them follow line s + 1.", size, before + after + 2)
    yield Let("The line after the substitution.", rescaled(s, v), T(s, size * v - 1))
    yield Let("The end of part s of [0, 1].", place(s), (s + 1) / size)
    at = place(before)
    yield Equal("Lines s and s + 1 cross there,", rescaled(before + 1, at), rescaled(before, at))
    yield Greater("which is above 0", at)
    yield Greater("and below 1.", 1, at)
    yield Equal("The parts are equally wide.", at - place(before - 1), 1 / size)


LEMMA10_BOX = Claim(
    id="lemma10-box",
    source="Kiwaki, Lemma 10",
    title="Once rescaled, gBM(L) has 2^L regions in [0, 1]",
    statement="For suitable parameters, gBM(L) has 2^L regions in [0, 1].",
    hypotheses=("2^L v − 1 is substituted for v in Algorithm 1's machine",),
    domain="box",
    checks=(
        Formal("The rescaled machine has exactly 2^L regions there, for every L.", "lemma10_box"),
        Symbolic(
            "For every L, rescaled lines s and s + 1 cross at (s + 1)/2^L, inside (0, 1).",
            _derive_box,
        ),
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


LEMMA10_CUBE = Claim(
    id="lemma10-cube",
    source="Kiwaki, Lemma 10",
    title="gBM(L) has 2^L regions on {0, 1}",
    statement="For suitable parameters, gBM(L) has 2^L regions on {0, 1}.",
    hypotheses=(shared.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=f"{shared.SEE_MAXIMA} Algorithm 1's own numbers put a tie on both.",
    checks=(
        Counterexample(
            "gBM(2), rescaled.",
            lambda: shared.outnumbers_the_vertices(4, regions.gbm(2, rescaled=True)),
        ),
        Counterexample(
            "gBM(2), from Algorithm 1.", lambda: shared.outnumbers_the_vertices(4, regions.gbm(2))
        ),
    ),
)
