"""The construction's number of units is not the least."""

import math
from itertools import product

import numpy as np

from softdeep.proofs.checks.cases import (
    Exhaustive,
)
from softdeep.proofs.claim import Claim
from softdeep.proofs.universality import targets
from softdeep.regions.machines.spins import from_spins

_ROWS = [(1, -2, -2, -2), (1, -2, 1, 2), (1, 2, -2, 2)]


def _even_states_lead(*x: int) -> bool:
    total = sum(abs(np.dot(row, x)) for row in _ROWS)
    return bool(total == 10 if math.prod(x) == 1 else total <= 8)


def _approaches(beta: int, most: float) -> bool:
    machine = from_spins({(1, 0): beta * np.array(_ROWS)}, [[0] * 4, [0] * 3])
    return targets.kl_divergence(targets.parity(4), machine) < most


CLAIM = Claim(
    id="parity",
    source="This toolkit",
    title="Parity on 4 bits needs only 3 hidden units",
    statement=(
        "An RBM with 3 hidden units comes as close as wanted to even parity on 4 bits, for which "
        "the construction takes 7."
    ),
    domain="cube",
    checks=(
        Exhaustive(
            "With ±1 units and weights β (1, −2, −2, −2), β (1, −2, 1, 2) and β (1, 2, −2, 2), the "
            "sizes of the inputs add up to 10 β on even states, and to 8 β at most on odd ones.",
            product((1, -1), repeat=4),
            lambda x: _even_states_lead(*x),
        ),
        Exhaustive(
            "The divergence is below 0.05, 10^(−3) and 10^(−8) at β = 2, 4 and 10.",
            [(2, 0.05), (4, 1e-3), (10, 1e-8)],
            _approaches,
        ),
    ),
)
