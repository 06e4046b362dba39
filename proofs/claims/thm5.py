"""Theorem 5: the most regions that an RBM can have."""

from itertools import product
from math import comb

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import audit, strategies
from softdeep.proofs.checks import Exhaustive, Sampled
from softdeep.proofs.claim import Claim


def maximum(n_visible: int, n_hidden: int) -> int:
    """Return the theorem's figure."""
    return sum(comb(n_hidden, j) for j in range(n_visible + 1))


def _never_exceeded(machine: regions.Machine) -> bool:
    return regions.count_regions(machine).value <= maximum(*machine.layers)


def _attained(n_visible: int, n_hidden: int) -> bool:
    machine = regions.general_position_rbm(n_visible, n_hidden)
    return regions.count_regions(machine).value == maximum(n_visible, n_hidden)


def _attained_on_moment_curve(n_visible: int, places: list[int]) -> bool:
    weights = [[t**power for power in range(n_visible)] for t in places]
    machine = regions.rbm(weights, None, [t**n_visible for t in places])
    count = regions.count_regions(machine).value
    return count == audit.witnessed_states(machine) == maximum(n_visible, len(places))


CLAIM = Claim(
    id="thm5",
    source="Kiwaki, Theorem 5",
    title="An RBM's regions are polynomial in its hidden units",
    statement=(
        "Over all its parameters, the most regions that an RBM with N₀ visible and N₁ hidden units "
        "has on Rⁿ is C(N₁, 0) + C(N₁, 1) + … + C(N₁, N₀)."
    ),
    recorded="holds",
    checks=(
        Sampled(
            "Never exceeded, by integer RBMs with up to 4 visible and 10 hidden units.",
            st.tuples(
                strategies.machines(strategies.architectures("rbm", max_visible=4, max_hidden=10))
            ),
            _never_exceeded,
        ),
        Exhaustive(
            "Attained by the general-position RBM, for every N₀ ≤ 5 and N₁ ≤ 12.",
            list(product(range(1, 6), range(1, 13))),
            _attained,
        ),
        Sampled(
            "Attained by up to 6 units anywhere on the moment curve, with each region's witness "
            "checked against every state's energy.",
            st.tuples(
                st.integers(1, 3), st.lists(st.integers(-9, 9), min_size=1, max_size=6, unique=True)
            ),
            _attained_on_moment_curve,
        ),
        Sampled(
            "On RBMs full of ties, the counter finds the same regions as the reference counter.",
            st.tuples(
                strategies.machines(strategies.architectures("rbm", max_hidden=4), max_weight=2)
            ),
            audit.agrees_with_reference,
        ),
    ),
)
