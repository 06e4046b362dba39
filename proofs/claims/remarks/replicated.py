"""The remark after Lemma 10: one gBM can serve many visible units."""

from fractions import Fraction

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Certified, Sampled
from softdeep.proofs.claim import Claim
from softdeep.regions import Machine


def replicated(depth: int, n_visible: int) -> Machine:
    """Return gBM(L) with each visible weight repeated for every visible unit."""
    single = regions.gbm(depth)
    weights = {
        (k, l): w if l else w.repeat(n_visible, axis=1) for (k, l), w in single.weights.items()
    }
    return Machine((n_visible, *single.layers[1:]), weights, [[0] * n_visible, *single.biases[1:]])


def _sees_only_the_sum(depth: int, point: tuple[Fraction, ...]) -> bool:
    hard_min = regions.hard_min_free_energy(replicated(depth, len(point)), point)
    return bool(hard_min == regions.hard_min_free_energy(regions.gbm(depth), [sum(point)]))


CLAIM = Claim(
    id="replicated",
    source="Kiwaki, after Lemma 10",
    title="Repeating the visible links keeps 2^L regions",
    statement=(
        "If each visible weight of gBM(L) is repeated for any number of visible units, the machine "
        "still has 2^L regions. They are parallel slabs."
    ),
    checks=(
        Certified(
            "The count is 2^L, for L ≤ 5 and 2 or 3 visible units.",
            lambda: ((replicated(l, n), 2**l) for l in range(1, 6) for n in (2, 3)),
        ),
        Sampled(
            "F̂ is that of gBM(L), at the sum of the visible units.",
            st.tuples(st.integers(1, 6), st.integers(2, 5).flatmap(strategies.points)),
            _sees_only_the_sum,
        ),
    ),
)
