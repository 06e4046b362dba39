"""Theorem 11 on the box."""

from itertools import product

from softdeep import regions
from softdeep.proofs.checks.cases import Certified, Exhaustive
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit

_SIZES = [(1, 4), (2, 2), (2, 3), (3, 2)]

CLAIM = Claim(
    id="thm11-box",
    source="Kiwaki, Theorem 11",
    title="Once rescaled, an sDBM has every hidden state's region in the box",
    statement="An sDBM with L hidden layers of M ≤ N₀ units can have 2^(ML) regions in the box.",
    hypotheses=("each gBM(L) of the bundle is rescaled",),
    domain="box",
    checks=(
        Certified(
            "Attained for (M, L) = (1, 4), (2, 2), (2, 3) and (3, 2).",
            lambda: ((regions.bundle(m, l, rescaled=True), 2 ** (m * l)) for m, l in _SIZES),
            "box",
        ),
        Exhaustive(
            "Attained for every M ≤ 4 and L ≤ 8.",
            product(range(1, 5), range(1, 9)),
            lambda m, l: audit.count(regions.bundle(m, l, rescaled=True), "box") == 2 ** (m * l),
        ),
    ),
)
