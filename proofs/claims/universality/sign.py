"""The sign in the note's displayed question."""

from fractions import Fraction
from itertools import product

import sympy

from softdeep.proofs.checks.cases import Counterexample, Exhaustive
from softdeep.proofs.checks.symbolic import Expr
from softdeep.proofs.claim import Claim


def _probability(sign: int) -> Expr:
    """Return P(+, +) for one hidden unit with two weights ln 2, if −F = sign · ln cosh."""
    inputs = [sympy.log(2) * (a + b) for a, b in product((1, -1), repeat=2)]
    masses = [sympy.cosh(a).rewrite(sympy.exp) ** sign for a in inputs]
    return sympy.simplify(masses[0] / sum(masses))


def _summed() -> Fraction:
    masses = [
        sum(Fraction(2) ** (h * (a + b)) for h in (1, -1)) for a, b in product((1, -1), repeat=2)
    ]
    return Fraction(masses[0] / sum(masses))


CLAIM = Claim(
    id="cosh-sign",
    source="MacKay, Frean and Sterne, section 2",
    title="The displayed question has a wrong sign",
    statement="An RBM's free energy is −Σ w₀ᵢ xᵢ − Σ f(inputs), with f = −ln cosh.",
    domain="cube",
    recorded="corrected",
    correction=(
        "The second sum needs a plus, as in Eq. 5. The answer is the same either way, since a "
        "family of functions is universal just when its negative is."
    ),
    checks=(
        Counterexample(
            "Two visible units and one hidden unit, with weights ln 2.",
            lambda: (
                _probability(-1) != _summed(),
                f"P(+, +) is {_summed()}, and {_probability(-1)} as printed",
            ),
        ),
        Exhaustive(
            "With a plus, that case agrees with the sum in Eq. 1.",
            [1],
            lambda sign: bool(_probability(sign) == _summed()),
        ),
    ),
)
