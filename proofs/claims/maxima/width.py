"""Theorem 11's hypothesis is necessary."""

from itertools import product

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Exhaustive, Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Architecture
from softdeep.regions.extremes.starts import counting_sdbm


def _reaches_all_just_when_narrow(n_visible: int, hidden: tuple[int, ...]) -> bool:
    layers, every_state = (n_visible, *hidden), 1 << sum(hidden)
    if max(hidden) <= n_visible:
        return audit.count(counting_sdbm(layers)) == every_state
    return regions.upper_bound(Architecture(layers)) < every_state


CLAIM = Claim(
    id="width",
    source="This toolkit",
    title="An sDBM uses every hidden state just when no layer is wider than v",
    statement=(
        "An sDBM with N hidden units can have 2^N regions if and only if N_k ≤ N₀ for every "
        "hidden layer k."
    ),
    checks=(
        Argued(
            "A wider layer is an RBM once the others are fixed, and misses a state by Theorem 5. "
            "Otherwise, bundle gBMs of different depths."
        ),
        Exhaustive(
            "Either a bundle has 2^N regions or the layer lemma gives less, for N₀ ≤ 3 and up to "
            "three layers of up to 4.",
            [
                (n, hidden)
                for n in (1, 2, 3)
                for l in (1, 2, 3)
                for hidden in product(range(1, 5), repeat=l)
            ],
            _reaches_all_just_when_narrow,
        ),
        Sampled(
            "Never reached with a wider layer, steered towards the most regions.",
            strategies.machines(audit.shapes("121", "122", "1211", "231")),
            lambda machine: audit.count(machine) < 2**machine.n_hidden,
            score=lambda machine: audit.count(machine) / 2**machine.n_hidden,
        ),
    ),
)
