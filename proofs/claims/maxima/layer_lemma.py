"""A bound from one layer at a time."""

from collections.abc import Iterator

import sympy

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.checks.symbolic import Equal, Let, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _derive() -> Iterator[Step]:
    n, d = sympy.symbols("n d", integer=True, positive=True)
    j, chambers = sympy.Symbol("j", integer=True), sympy.Function("r")
    unbounded, gap = sympy.Function("u"), sympy.Function("D")
    yield Let(
        "The chambers of n hyperplanes in general position.",
        chambers(n, d),
        sympy.Sum(sympy.binomial(n, j), (j, 0, d)),
    )
    yield Let(
        "The unbounded ones, which depend on the normals alone.",
        unbounded(n, d),
        2 * chambers(n - 1, d - 1),
    )
    yield Let(
        "The rest, less their claimed number.",
        gap(n, d),
        chambers(n, d) - unbounded(n, d) - sympy.binomial(n - 1, d),
    )
    yield Equal("It is zero on a line,", gap(n, 1), 0)
    yield Equal("and in each further dimension.", gap(n, d + 1), gap(n, d))


def _within(machine: Machine) -> bool:
    return audit.count(machine) <= regions.upper_bound(machine.architecture)


CLAIM = Claim(
    id="layer-lemma",
    source="This toolkit",
    title="Any one layer bounds the count as an RBM does",
    statement=(
        "Let n hidden units with visible links be mutually unlinked. Let m other units have "
        "visible links, and g units without any be linked to the n. Then there are at most 2^m (u "
        "+ 2^g b) regions, where n hyperplanes in general position have u unbounded and b bounded "
        "chambers."
    ),
    checks=(
        Argued(
            "Regions have distinct slopes, so they differ on the n + m units. With the others "
            "fixed, the n units follow the signs of an arrangement. The g units only shift its "
            "hyperplanes, which changes no unbounded chamber's signs."
        ),
        Symbolic("For all sizes, b = C(n − 1, N₀).", _derive),
        Sampled(
            "No machine exceeds the bound for its own non-zero weights, steered towards the most "
            "regions.",
            strategies.machines(
                audit.shapes("231", "232", "341") | audit.shapes("241", "251", "242", kind="dbm")
            ),
            _within,
            score=lambda machine: audit.count(machine) / regions.upper_bound(machine.architecture),
        ),
    ),
)
