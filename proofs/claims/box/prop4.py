"""Proposition 4 on the box."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit

CLAIM = Claim(
    id="prop4-box",
    source="Kiwaki, Proposition 4",
    title="In the box, no more regions than hidden states",
    statement="A machine has no more regions in the box than on Rⁿ, and so at most 2^N.",
    domain="box",
    checks=(
        Argued("A piece that is strictly the lowest somewhere in the box is so somewhere in Rⁿ."),
        Sampled(
            "Both hold on integer sDBMs with up to 5 hidden units.",
            audit.small_machines("sdbm"),
            lambda m: audit.count(m, "box") <= audit.count(m) <= 2**m.n_hidden,
        ),
    ),
)
