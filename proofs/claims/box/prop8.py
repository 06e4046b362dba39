"""Proposition 8 on the box."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit

CLAIM = Claim(
    id="prop8-box",
    source="Kiwaki, Proposition 8",
    title="In the box too, a wide DBM never uses every hidden state",
    statement="A DBM with N₁ > N₀ has fewer than 2^N regions in the box.",
    domain="box",
    checks=(
        Argued("The box holds no more regions than Rⁿ does."),
        Sampled(
            "Never reached by integer DBMs, even when all their regions are moved into the box.",
            audit.small_machines("dbm", lambda layers: layers[1] > layers[0]),
            lambda m: audit.count(audit.into_box(m), "box") < 2**m.n_hidden,
        ),
    ),
)
