"""Lemma 9: Algorithm 1's energies are equally spaced tangents of one parabola."""

from fractions import Fraction
from itertools import pairwise

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import audit
from softdeep.proofs.checks import Exhaustive, Sampled
from softdeep.proofs.claim import Claim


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
    states = audit.hidden_states(machine)
    return are_equally_spaced_tangents(audit.lines(machine, states[~states[:, depth:].any(axis=1)]))


def _every_tangent_is_a_region(depth: int) -> bool:
    count = regions.count_regions(regions.gbm(depth))
    widths = {b - a for a, b in pairwise(count.breakpoints)}
    return bool(count.value == 2**depth) and len(widths) == 1


CLAIM = Claim(
    id="lemma9",
    source="Kiwaki, Lemma 9",
    title="Algorithm 1 gives equally spaced tangents of a parabola",
    statement=(
        "With the parameters of SOFTDEEP(M), and any L ≤ M, the energies of the 2^L states of the "
        "first L hidden units are lines in v that touch one parabola at equally spaced points."
    ),
    recorded="holds",
    checks=(
        Sampled(
            "Every state's line touches a parabola that is fitted to the lines, at equal steps, "
            "for L from 3 to 8, M up to L + 2, rescaled or not, and any temperature.",
            st.tuples(
                st.integers(3, 8),
                st.integers(0, 2),
                st.booleans(),
                st.fractions(Fraction(1, 8), 32, max_denominator=8),
            ),
            _first_units_are_tangents,
        ),
        Exhaustive(
            "The counter finds 2^L regions, the bounded ones equally wide, for every L from 3 to "
            "10.",
            [(depth,) for depth in range(3, 11)],
            _every_tangent_is_a_region,
        ),
    ),
)
