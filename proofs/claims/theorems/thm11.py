"""Theorem 11: an sDBM can give every hidden state a region."""

import numpy as np
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Certified, Exhaustive, Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Architecture, Machine


def _attained(width: int, depth: int, n_visible: int) -> bool:
    machine = regions.bundle(width, depth, n_visible=n_visible)
    return bool(regions.count_regions(machine).value == 2 ** (width * depth))


def _attained_in_mixed_coordinates(depth: int, shear: int, other_shear: int) -> bool:
    # The determinant is 1. Mixing hides the bundle's parts, so the general search must count it.
    mixing = np.array([[1, shear], [other_shear, 1 + shear * other_shear]], dtype=object)
    machine = regions.bundle(2, depth)
    mixed = {(k, 0): machine.weights[k, 0] @ mixing for k in range(1, depth + 1)}
    machine = machine.replace(weights=mixed)
    return regions.count_regions(machine).value == audit.witnessed_states(machine) == 4**depth


def _never_exceeded(machine: Machine) -> bool:
    within = regions.count_regions(machine).value <= 2**machine.n_hidden
    return within and audit.agrees_with_reference(machine)


_SHAPES = [(1, 1, 1, 1), (2, 1, 1, 1), (1, 1, 1, 1, 1), (1, 2, 1, 1)]

CLAIM = Claim(
    id="thm11",
    source="Kiwaki, Theorem 11",
    title="An sDBM can give every hidden state a region",
    statement=(
        "An sDBM with L hidden layers of M units each, and at least M visible units, has 2^(ML) "
        "regions for suitable parameters. No machine with ML hidden units has more."
    ),
    hypotheses=(
        "M ≤ N₀",
        "the other N₀ − M visible units are left unlinked, which the proof omits",
    ),
    checks=(
        Argued(
            "F̂ is a sum of M functions of one visible unit each, so Lemma 10's counts multiply."
        ),
        Certified(
            "Attained for (M, L, N₀) = (1, 5, 1), (2, 2, 3), (2, 3, 2) and (3, 2, 3).",
            lambda: (
                (regions.bundle(m, l, n_visible=n), 2 ** (m * l))
                for m, l, n in ((1, 5, 1), (2, 2, 3), (2, 3, 2), (3, 2, 3))
            ),
        ),
        Exhaustive(
            "Attained by the bundle of M copies of gBM(L), for every M ≤ 4 and L ≤ 8, with M to "
            "M + 2 visible units.",
            [(m, l, m + spare) for m in range(1, 5) for l in range(1, 9) for spare in range(3)],
            _attained,
        ),
        Exhaustive(
            "Attained for M = 2 and L = 3 or 4 in sheared coordinates, where the count does not "
            "factor, with each region's witness checked against every state's energy.",
            [(3, 1, 1), (3, 2, -2), (3, 3, 0), (4, 1, -2)],
            _attained_in_mixed_coordinates,
        ),
        Sampled(
            "Never exceeded by integer sDBMs with three or four hidden layers, on which the "
            "counter finds the same regions as the reference counter.",
            strategies.machines(st.sampled_from(_SHAPES).map(Architecture), max_weight=3),
            _never_exceeded,
        ),
    ),
)
