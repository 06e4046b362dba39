"""Theorem 5 on the cube."""

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="thm5-cube",
    source="Kiwaki, Theorem 5",
    title="An RBM's maximum is the same on the cube",
    statement="The most regions that an RBM has on the cube is C(N₁, 0) + … + C(N₁, N₀).",
    hypotheses=(vertices.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=vertices.SEE_MAXIMA,
    checks=(
        Counterexample(
            "One visible and two hidden units.",
            lambda: vertices.outnumbers_the_vertices(
                audit.binomial_sum(1, 2), regions.rbm([[3], [3]], None, [-1, -2])
            ),
        ),
    ),
)
