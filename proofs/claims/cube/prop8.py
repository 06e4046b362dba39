"""Proposition 8 on the cube."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="prop8-cube",
    source="Kiwaki, Proposition 8",
    title="On the cube too, a wide DBM never uses every hidden state",
    statement="A DBM with N₁ > N₀ has fewer than 2^N regions on the cube.",
    hypotheses=(vertices.STRICT,),
    domain="cube",
    checks=(
        Argued("There are 2^N₀ vertices, and N₀ < N₁ ≤ N."),
        Sampled(
            "Never reached by integer DBMs with up to 5 hidden units.",
            audit.small_machines("dbm", lambda layers: layers[1] > layers[0]),
            lambda m: audit.count(m, "cube") < 2**m.n_hidden,
        ),
    ),
)
