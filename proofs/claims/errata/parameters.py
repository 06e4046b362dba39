"""Section 5.1 compares sDBMs with DBMs of fewer parameters."""

import math
from itertools import product

from softdeep.proofs.checks.cases import (
    Counterexample,
    Exhaustive,
)
from softdeep.proofs.claim import Claim
from softdeep.regions import Architecture


def _weights(depth: int, kind: str) -> int:
    shape = Architecture((784, *[500] * depth), kind)
    return shape.n_parameters - sum(shape.layers)


def _sizes_differ() -> tuple[bool, str]:
    pairs = {depth: (_weights(depth, "sdbm"), _weights(depth, "dbm")) for depth in (2, 3, 4)}
    figures = "; ".join(f"L = {depth}: {a:,} against {b:,}" for depth, (a, b) in pairs.items())
    return all(a > b for a, b in pairs.values()), f"weights of the sDBM and the DBM, {figures}"


def _surplus_is_the_skips(n_visible: int, width: int, depth: int) -> bool:
    layers = (n_visible, *[width] * depth)
    surplus = Architecture(layers, "sdbm").n_parameters - Architecture(layers, "dbm").n_parameters
    return surplus == (depth - 1) * n_visible * width + math.comb(depth - 1, 2) * width**2


CLAIM = Claim(
    id="parameters",
    source="Kiwaki, section 5.1",
    title="An sDBM has more parameters than a DBM of its layer sizes",
    statement=(
        "The sDBMs' results on MNIST reflect having more regions than DBMs with as many parameters."
    ),
    hypotheses=("the DBMs have the sDBMs' layer sizes; the paper does not give theirs",),
    recorded="corrected",
    correction=(
        "The comparison is at equal depth. With L hidden layers of M units, the sDBM has "
        "(L − 1) N₀ M + C(L − 1, 2) M² more weights, so the results cannot tell regions from size."
    ),
    checks=(
        Counterexample(
            "At the paper's sizes, the sDBMs have over half as many weights again.", _sizes_differ
        ),
        Exhaustive(
            "The surplus is as stated, for N₀, M and L up to 5.",
            product(range(1, 6), repeat=3),
            _surplus_is_the_skips,
        ),
    ),
)
