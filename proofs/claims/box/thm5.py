"""Theorem 5 on the box."""

from collections.abc import Iterator
from itertools import product

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Certified,
    Sampled,
)
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _instances() -> Iterator[tuple[Machine, int]]:
    for sizes in product((1, 2, 3), (2, 4, 5)):
        yield audit.into_box(regions.general_position_rbm(*sizes)), audit.binomial_sum(*sizes)


CLAIM = Claim(
    id="thm5-box",
    source="Kiwaki, Theorem 5",
    title="An RBM's maximum is the same in the box",
    statement="The most regions that an RBM has in the box is C(N₁, 0) + … + C(N₁, N₀).",
    domain="box",
    checks=(
        Certified(
            "Attained, after a substitution for v, for N₀ ≤ 3 and N₁ = 2, 4 or 5.",
            _instances,
            "box",
        ),
        Sampled(
            "Never exceeded by integer RBMs with up to 5 hidden units.",
            audit.small_machines("rbm"),
            lambda m: audit.count(m, "box") <= audit.binomial_sum(*m.layers),
        ),
    ),
)
