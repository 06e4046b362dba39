"""Proposition 6 on the box."""

from collections.abc import Iterator
from itertools import product

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Certified,
)
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _instances() -> Iterator[tuple[Machine, int]]:
    for sizes in product((1, 2, 3), (2, 4)):
        first = audit.into_box(regions.general_position_rbm(*sizes))
        yield audit.padded(first, (1, 1)), audit.binomial_sum(*sizes)


CLAIM = Claim(
    id="prop6-box",
    source="Kiwaki, Proposition 6",
    title="In the box too, a DBM can match the best RBM",
    statement=(
        "For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions in the box."
    ),
    domain="box",
    checks=(
        Certified(
            "Attained for N₀ ≤ 3 and N₁ = 2 or 4, with three hidden layers.", _instances, "box"
        ),
    ),
)
