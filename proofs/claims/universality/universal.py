"""RBMs are universal."""

import math
from fractions import Fraction
from itertools import combinations, product
from operator import mul

import numpy as np
from flint import arb
from hypothesis import strategies as st

from softdeep.proofs.checks.cases import (
    Exhaustive,
    Sampled,
)
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.universality import construction


def is_within(masses: list[int], epsilon: float) -> bool:
    """Return whether p/P < exp(ε) at every state, in ball arithmetic, with few enough units."""
    n, total = len(masses).bit_length() - 1, sum(masses)
    machine = construction.universal_rbm([Fraction(m, total) for m in masses], epsilon)
    rows = machine.weights[1, 0].tolist() if machine.n_hidden else []
    visible, *hidden = (vector.tolist() for vector in machine.biases)

    def score(state: int, weights: list[float], bias: float) -> arb:
        return sum((arb(w) for j, w in enumerate(weights) if state >> j & 1), arb(bias))

    q = [
        math.prod(
            (1 + score(i, row, bias).exp() for row, bias in zip(rows, *hidden, strict=True)),
            start=score(i, visible, 0).exp(),
        )
        for i in range(1 << n)
    ]
    limit = arb(epsilon).exp() * total / sum(q, arb(0))
    return machine.n_hidden < 2 ** (n - 1) and all(
        m < limit * x for m, x in zip(masses, q, strict=True)
    )


def _uses_the_least_cover(masses: list[int]) -> bool:
    support = {i for i, mass in enumerate(masses) if mass}
    edges = [{i, j} for i, j in combinations(range(8), 2) if (i ^ j).bit_count() == 1]
    least = next(
        k for k in range(1, 5) if any(support <= set().union(*c) for c in combinations(edges, k))
    )
    return construction.universal_rbm(np.array(masses) / sum(masses)).n_hidden == least - 1


_SUPPORTS = [list(masses) for masses in product((0, 1), repeat=8) if any(masses)]
_FACTORS = st.integers(1, 32)
_MASSES = st.sampled_from([0, 0, 1, 3, 10**6]) | st.builds(mul, _FACTORS, _FACTORS)
_TARGETS = st.integers(1, 5).flatmap(lambda n: st.lists(_MASSES, min_size=2**n, max_size=2**n))

CLAIM = Claim(
    id="universal",
    source="MacKay, Frean and Sterne, section 1",
    title="RBMs are universal",
    statement=(
        "For every distribution on n bits and every ε > 0, some RBM with at most 2^(n−1) − 1 "
        "hidden units is within ε of it. The note asks this. Montúfar and Ay (arXiv:1005.1593) "
        "prove it with that many units."
    ),
    hypotheses=("the distance is KL(target ‖ RBM)", "the target may have zeros"),
    domain="cube",
    checks=(
        Argued(
            "Cover the support with k edges of the cube. The visible biases put the first edge's "
            "mass in place, and each hidden unit multiplies in that of one more, with steep "
            "weights across it. The unnormalised RBM is then at least the target, and its sum is "
            "below exp(ε)."
        ),
        Exhaustive(
            "For each of the 255 supports on 3 bits, p/P < exp(0.001) at every state, in ball "
            "arithmetic.",
            _SUPPORTS,
            lambda masses: is_within(masses, 1e-3),
        ),
        Exhaustive(
            "For each, the hidden units are one fewer than the least edge cover.",
            _SUPPORTS,
            _uses_the_least_cover,
        ),
        Sampled(
            "The same bound on up to 5 bits, with masses from 0 to 10^6 and ε from 1 to 10^(−6).",
            st.tuples(_TARGETS.filter(any), st.sampled_from([1.0, 0.1, 1e-3, 1e-6])),
            is_within,
        ),
    ),
)
