"""Theorem 5: the most regions that an RBM can have. On Rⁿ, the box and the cube."""

from collections.abc import Iterator
from itertools import product

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks import Certified, Counterexample, Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal
from softdeep.regions import Machine


def _never_exceeded(machine: regions.Machine) -> bool:
    return regions.count_regions(machine).value <= shared.binomial_sum(*machine.layers)


def _attained(n_visible: int, n_hidden: int) -> bool:
    machine = regions.general_position_rbm(n_visible, n_hidden)
    return regions.count_regions(machine).value == shared.binomial_sum(n_visible, n_hidden)


def _attained_on_moment_curve(n_visible: int, places: list[int]) -> bool:
    weights = [[t**power for power in range(n_visible)] for t in places]
    machine = regions.rbm(weights, None, [t**n_visible for t in places])
    count = regions.count_regions(machine).value
    return count == shared.witnessed_states(machine) == shared.binomial_sum(n_visible, len(places))


THM5 = Claim(
    id="thm5",
    source="Kiwaki, Theorem 5",
    title="An RBM's regions are polynomial in its hidden units",
    statement=(
        "Over all its parameters, the most regions that an RBM with N₀ visible and N₁ hidden units "
        "has on Rⁿ is C(N₁, 0) + C(N₁, 1) + … + C(N₁, N₀)."
    ),
    hypotheses=("the maximum needs hyperplanes in general position, which the proof omits",),
    checks=(
        Formal("For all sizes, no weights exceed the sum, and some attain it.", "theorem5"),
        Sampled(
            "Never exceeded, by integer RBMs with up to 4 visible and 10 hidden units.",
            strategies.machines(strategies.architectures("rbm", max_visible=4, max_hidden=10)),
            _never_exceeded,
        ),
        Exhaustive(
            "Attained by the general-position RBM, for every N₀ ≤ 5 and N₁ ≤ 12.",
            list(product(range(1, 6), range(1, 13))),
            _attained,
        ),
        Sampled(
            "Attained by up to 5 units anywhere on the moment curve, with each region's witness "
            "checked against every state's energy.",
            st.tuples(
                st.integers(1, 3), st.lists(st.integers(-9, 9), min_size=1, max_size=5, unique=True)
            ),
            _attained_on_moment_curve,
        ),
        Sampled(
            "On RBMs full of ties, the counter finds the same regions as the reference counter.",
            strategies.machines(
                strategies.architectures("rbm", max_visible=2, max_hidden=3), max_weight=2
            ),
            shared.agrees_with_reference,
        ),
    ),
)


def _instances() -> Iterator[tuple[Machine, int]]:
    for sizes in product((1, 2, 3), (2, 4, 5)):
        yield shared.into_box(regions.general_position_rbm(*sizes)), shared.binomial_sum(*sizes)


THM5_BOX = Claim(
    id="thm5-box",
    source="Kiwaki, Theorem 5",
    title="An RBM's maximum is the same in the box",
    statement="The most regions that an RBM has in the box is C(N₁, 0) + … + C(N₁, N₀).",
    domain="box",
    checks=(
        Formal("For all sizes, no weights exceed the sum, and some attain it.", "theorem5_box"),
        Certified(
            "Attained, after a substitution for v, for N₀ ≤ 3 and N₁ = 2, 4 or 5.",
            _instances,
            "box",
        ),
        Sampled(
            "Never exceeded by integer RBMs with up to 5 hidden units.",
            shared.small_machines("rbm"),
            lambda m: shared.count(m, "box") <= shared.binomial_sum(*m.layers),
        ),
    ),
)


THM5_CUBE = Claim(
    id="thm5-cube",
    source="Kiwaki, Theorem 5",
    title="An RBM's maximum is the same on the cube",
    statement="The most regions that an RBM has on the cube is C(N₁, 0) + … + C(N₁, N₀).",
    hypotheses=(shared.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=shared.SEE_MAXIMA,
    checks=(
        Counterexample(
            "One visible and two hidden units.",
            lambda: shared.outnumbers_the_vertices(
                shared.binomial_sum(1, 2), regions.rbm([[3], [3]], None, [-1, -2])
            ),
        ),
    ),
)
