"""Theorem 11: an sDBM can give every hidden state a region. On Rⁿ, the box and the cube."""

from itertools import product

import numpy as np
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks import Certified, Counterexample, Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal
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
    return regions.count_regions(machine).value == shared.witnessed_states(machine) == 4**depth


def _never_exceeded(machine: Machine) -> bool:
    within = regions.count_regions(machine).value <= 2**machine.n_hidden
    return within and shared.agrees_with_reference(machine)


_SHAPES = [(1, 1, 1, 1), (2, 1, 1, 1), (1, 1, 1, 1, 1), (1, 2, 1, 1)]

THM11 = Claim(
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
        Formal(
            "For all sizes, some weights give 2^(ML) regions, and no machine has more.",
            ["theorem11", "proposition4"],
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


_SIZES = [(1, 4), (2, 2), (2, 3), (3, 2)]

THM11_BOX = Claim(
    id="thm11-box",
    source="Kiwaki, Theorem 11",
    title="Once rescaled, an sDBM has every hidden state's region in the box",
    statement="An sDBM with L hidden layers of M ≤ N₀ units can have 2^(ML) regions in the box.",
    hypotheses=("each gBM(L) of the bundle is rescaled",),
    domain="box",
    checks=(
        Formal(
            "For all sizes, some weights give 2^(ML) regions, and none give more.", "theorem11_box"
        ),
        Certified(
            "Attained for (M, L) = (1, 4), (2, 2), (2, 3) and (3, 2).",
            lambda: ((regions.bundle(m, l, rescaled=True), 2 ** (m * l)) for m, l in _SIZES),
            "box",
        ),
        Exhaustive(
            "Attained for every M ≤ 4 and L ≤ 8.",
            product(range(1, 5), range(1, 9)),
            lambda m, l: shared.count(regions.bundle(m, l, rescaled=True), "box") == 2 ** (m * l),
        ),
    ),
)


THM11_CUBE = Claim(
    id="thm11-cube",
    source="Kiwaki, Theorem 11",
    title="An sDBM gives every hidden state a region on the cube",
    statement="An sDBM with L hidden layers of M ≤ N₀ units can have 2^(ML) regions on the cube.",
    hypotheses=(shared.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=f"It fails whenever ML > N₀. {shared.SEE_MAXIMA}",
    checks=(
        Counterexample(
            "The machine of Figure 4, with N₀ = M = L = 2.",
            lambda: shared.outnumbers_the_vertices(16, regions.bundle(2, 2, rescaled=True)),
        ),
    ),
)
