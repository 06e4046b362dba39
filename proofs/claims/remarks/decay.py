"""The remark that soft-deep links halve with each step of distance."""

from collections.abc import Iterator
from itertools import pairwise

import sympy

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Exhaustive,
)
from softdeep.proofs.checks.symbolic import Equal, Let, Step, Symbolic
from softdeep.proofs.claim import Claim


def _derive() -> Iterator[Step]:
    k, l, d, top = sympy.symbols("k l d L", integer=True, positive=True)
    visible, hidden = sympy.Function("a"), sympy.Function("c")
    yield Let("The size of unit k's visible weight.", visible(k), 2 ** (k - 1))
    yield Let("The size of the link between units k and l.", hidden(k, l), visible(k) * visible(l))
    yield Equal("The unit d places from v is unit L + 1 − d.", visible(top + 1 - d), 2 ** (top - d))
    yield Equal(
        "The unit d places from unit k is unit k − d.", hidden(k, k - d), 4 ** (k - 1) / 2**d
    )


def _halves(depth: int) -> bool:
    weights, order = regions.gbm(depth).weights, [0, *range(depth, 0, -1)]
    sizes = (
        [abs(weights[max(k, l), min(k, l)].item()) for l in order[place + 1 :]]
        for place, k in enumerate(order)
    )
    return all(near == 2 * far for row in sizes for near, far in pairwise(row))


CLAIM = Claim(
    id="decay",
    source="Kiwaki, section 3.4.1",
    title="Soft-deep links halve with distance",
    statement=(
        "In gBM(L), the link from a unit to the one d places further on has a size in proportion "
        "to 2^(−d)."
    ),
    hypotheses=(
        "the units are in the order 0, L, …, 1; in the order of their numbers the visible weights "
        "grow",
        "the constant depends on the unit that the link starts from",
    ),
    checks=(
        Symbolic("For every L, the constant is 2^L from v, and 4^(k−1) from unit k.", _derive),
        Exhaustive(
            "Algorithm 1's weights halve at each step, for L from 2 to 12.", range(2, 13), _halves
        ),
    ),
)
