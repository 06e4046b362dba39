"""Theorem 7 on the cube."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="thm7-cube",
    source="Kiwaki, Theorem 7",
    title="On the cube too, only a DBM's first layer counts",
    statement="In a DBM, at most 2^N₁ pieces are lowest at some vertex of the cube, tied or not.",
    domain="cube",
    checks=(
        Argued("Of the pieces that share a slope, only one is ever lowest."),
        Sampled(
            "Never exceeded by integer DBMs with up to 5 hidden units.",
            audit.small_machines("dbm", lambda layers: len(layers) > 2),
            lambda m: vertices.within(m, 2 ** m.layers[1]),
        ),
    ),
)
