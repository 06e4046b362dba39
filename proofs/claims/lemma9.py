"""Lemma 9: Algorithm 1's energies are tangents of a parabola; and the signs in its proof."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import sympy
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs.checks import Counterexample, Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.claims.shared import HALF, PARABOLA, TANGENT, T, f, s, v
from softdeep.proofs.formal import Formal
from softdeep.proofs.symbolic import Equal, Let, Step, Symbolic


def are_equally_spaced_tangents(lines: list[tuple[Fraction, Fraction]]) -> bool:
    """Return whether three or more lines (slope, intercept) touch a concave parabola so.

    The parabola is fitted, not assumed. Lines m v + c touch one parabola exactly when c is a
    quadratic in m, and the point of tangency is linear in m.
    """
    slopes, intercepts = zip(*sorted(lines), strict=True)
    steps = {b - a for a, b in pairwise(slopes)}
    bends = {b - a for a, b in pairwise(d - c for c, d in pairwise(intercepts))}
    return len(steps) == 1 and min(steps) > 0 and len(bends) == 1 and min(bends) > 0


def _first_units_are_tangents(depth: int, extra: int, rescaled: bool, beta: Fraction) -> bool:
    machine = regions.gbm(depth + extra, rescaled=rescaled, beta=beta)
    states = shared.hidden_states(machine)
    return are_equally_spaced_tangents(
        shared.lines(machine, states[~states[:, depth:].any(axis=1)])
    )


k, l, top = sympy.symbols("k l L", integer=True, positive=True)
_VISIBLE, _COUPLING, _BIAS = (sympy.Function(name) for name in "awb")
_ALGORITHM = (
    Let("Algorithm 1's visible weights,", _VISIBLE(k), 2 ** (k - 1)),
    Let("links", _COUPLING(k, l), -(2 ** (k - 1)) * 2 ** (l - 1)),
    Let("and biases.", _BIAS(k), 2 ** (k - 1) * (1 - 2 ** (k - 1)) / 2),
)


def _derive() -> Iterator[Step]:
    x, number = sympy.IndexedBase("x"), sympy.Symbol("n")
    yield from (*_ALGORITHM, TANGENT, PARABOLA)
    yield Equal("With every unit off, the energy is line 0.", T(0, v), 0)
    yield Let(
        "The number that the first L − 1 units spell.",
        number,
        sympy.Sum(2 ** (l - 1) * x[l], (l, 1, top - 1)),
    )
    links = sympy.Sum(_COUPLING(top, l) * x[l], (l, 1, top - 1))
    yield Equal(
        "If their energy is line n, then turning unit L on gives line n + 2^(L−1).",
        T(number, v) - _VISIBLE(top) * v - links - _BIAS(top),
        T(number + 2 ** (top - 1), v),
    )
    yield Equal(
        "Line s touches the parabola at s − 1/2, and nowhere else.",
        T(s, v) - f(v),
        (v - s + HALF) ** 2 / 2,
    )


def _has_those_parameters(depth: int) -> bool:
    machine, (visible, coupling, bias) = regions.gbm(depth), (let.right for let in _ALGORITHM)
    return all(
        machine.biases[i][0] == bias.subs(k, i)
        and machine.weights[i, j].item() == (coupling if j else visible).subs({k: i, l: j})
        for i in range(1, depth + 1)
        for j in range(i)
    )


LEMMA9 = Claim(
    id="lemma9",
    source="Kiwaki, Lemma 9",
    title="Algorithm 1 gives equally spaced tangents of a parabola",
    statement=(
        "With the parameters of SOFTDEEP(M), and any L ≤ M, the energies of the 2^L states of the "
        "first L hidden units are lines in v that touch one parabola at equally spaced points."
    ),
    hypotheses=("each pair of units counts once in the energy",),
    checks=(
        Formal(
            "For all L ≤ M, the state that spells s touches the parabola at s − 1/2, and those "
            "are all the states.",
            ["lemma9", "lemma9_states"],
        ),
        Symbolic(
            "The induction's base and step hold for every L. The printed step has sign errors: see "
            "lemma9-signs.",
            _derive,
        ),
        Exhaustive(
            "The machines that are built have those parameters, for L ≤ 8.",
            range(1, 9),
            _has_those_parameters,
        ),
        Sampled(
            "Every state's line touches a parabola that is fitted to the lines, at equal steps, "
            "for L from 3 to 8, M up to L + 2, rescaled or not, and any temperature.",
            st.tuples(
                st.integers(3, 8),
                st.integers(0, 2),
                st.booleans(),
                st.builds(Fraction, st.integers(1, 32), st.integers(1, 8)),
            ),
            _first_units_are_tangents,
        ),
    ),
)


def _derive_signs() -> Iterator[Step]:
    w, slope, gap, touch = sympy.symbols("w B C xi", real=True)
    yield TANGENT
    yield Let("Eq. 20, with w for w(L, 0).", slope, -w)
    yield Let("Where the line of the lower units' number s touches.", touch, s - HALF)
    yield Let("The change of intercept that tangency needs.", gap, T(s + w, 0) - T(s, 0))
    yield Equal("Eq. 22, with a plus in front.", gap, w * s + (w**2 - w) / 2)
    yield Equal("Eq. 23, as printed.", gap, w**2 / 2 + w * touch)
    yield Equal("Eq. 24, with a minus.", gap, slope**2 / 2 - slope * touch)


def _plus_gives_two_regions() -> tuple[bool, str]:
    counts = [shared.count(shared.with_couplings_times(regions.gbm(l), -1)) for l in range(2, 6)]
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


LEMMA9_SIGNS = Claim(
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
        Symbolic("The corrected equations are what tangency needs.", _derive_signs),
    ),
)
