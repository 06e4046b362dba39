"""Proposition 6 on the cube."""

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.cube import vertices


def _smallest() -> tuple[bool, str]:
    machine = audit.padded(regions.rbm([[3], [3]], None, [-1, -2]), (1,))
    return vertices.outnumbers_the_vertices(audit.binomial_sum(1, 2), machine)


CLAIM = Claim(
    id="prop6-cube",
    source="Kiwaki, Proposition 6",
    title="A DBM reaches the binomial sum on the cube",
    statement=(
        "For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions on the cube."
    ),
    hypotheses=(vertices.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=vertices.SEE_MAXIMA,
    checks=(Counterexample("The DBM with layers (1, 2, 1).", _smallest),),
)
