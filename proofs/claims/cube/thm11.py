"""Theorem 11 on the cube."""

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="thm11-cube",
    source="Kiwaki, Theorem 11",
    title="An sDBM gives every hidden state a region on the cube",
    statement="An sDBM with L hidden layers of M ≤ N₀ units can have 2^(ML) regions on the cube.",
    hypotheses=(vertices.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=f"It fails whenever ML > N₀. {vertices.SEE_MAXIMA}",
    checks=(
        Counterexample(
            "The machine of Figure 4, with N₀ = M = L = 2.",
            lambda: vertices.outnumbers_the_vertices(16, regions.bundle(2, 2, rescaled=True)),
        ),
    ),
)
