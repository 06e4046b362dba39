"""Proposition 4 on the cube."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="prop4-cube",
    source="Kiwaki, Proposition 4",
    title="On the cube, no more regions than hidden states",
    statement="At most 2^N pieces are lowest at some vertex of the cube, tied or not.",
    domain="cube",
    checks=(
        Sampled(
            "Never exceeded by integer sDBMs with up to 5 hidden units.",
            audit.small_machines("sdbm"),
            lambda m: vertices.within(m, 2**m.n_hidden),
        ),
    ),
)
