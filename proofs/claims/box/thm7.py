"""Theorem 7 on the box."""

from softdeep.proofs.checks.cases import Certified, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions.extremes.starts import copying_dbm

CLAIM = Claim(
    id="thm7-box",
    source="Kiwaki, Theorem 7",
    title="In the box too, only a DBM's first layer counts",
    statement="A DBM has at most 2^N₁ regions in the box.",
    domain="box",
    checks=(
        Sampled(
            "Never exceeded by integer DBMs with up to 5 hidden units.",
            audit.small_machines("dbm", lambda layers: len(layers) > 2),
            lambda m: audit.count(m, "box") <= 2 ** m.layers[1],
        ),
        Certified(
            "Attained with one visible unit, for N₁ from 2 to 4.",
            lambda: ((audit.into_box(copying_dbm((1, n, n - 1))), 2**n) for n in (2, 3, 4)),
            "box",
        ),
    ),
)
