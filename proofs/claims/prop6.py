"""Proposition 6: a DBM can do what its first layer can. On Rⁿ, the box and the cube."""

from collections.abc import Iterator
from itertools import product

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks import Certified, Counterexample, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal
from softdeep.regions import Machine


def _instances() -> Iterator[tuple[Machine, int]]:
    for n_visible, width, upper in product((1, 2, 3), (2, 4), ((1,), (1, 1))):
        machine = shared.padded(regions.general_position_rbm(n_visible, width), upper)
        yield machine, shared.binomial_sum(n_visible, width)


def _idle_layers_change_nothing(machine: Machine, upper: list[int]) -> bool:
    return shared.count(shared.padded(machine, tuple(upper))) == shared.count(machine)


PROP6 = Claim(
    id="prop6",
    source="Kiwaki, Proposition 6",
    title="A DBM can match the best RBM on its first layer",
    statement="For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions.",
    hypotheses=("any number of hidden layers",),
    checks=(
        Formal("For all sizes and any layers above the first.", "proposition6"),
        Certified(
            "Attained for N₀ ≤ 3 and N₁ = 2 or 4, with two or three hidden layers.", _instances
        ),
        Sampled(
            "Upper layers with zero parameters, which repeat every piece, change no RBM's count.",
            st.tuples(
                strategies.machines(strategies.architectures("rbm", max_hidden=4)),
                st.lists(st.integers(1, 2), min_size=1, max_size=2),
            ),
            _idle_layers_change_nothing,
        ),
    ),
)


def _box_instances() -> Iterator[tuple[Machine, int]]:
    for sizes in product((1, 2, 3), (2, 4)):
        first = shared.into_box(regions.general_position_rbm(*sizes))
        yield shared.padded(first, (1, 1)), shared.binomial_sum(*sizes)


PROP6_BOX = Claim(
    id="prop6-box",
    source="Kiwaki, Proposition 6",
    title="In the box too, a DBM can match the best RBM",
    statement=(
        "For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions in the box."
    ),
    domain="box",
    checks=(
        Formal("For all sizes and any layers above the first.", "proposition6_box"),
        Certified(
            "Attained for N₀ ≤ 3 and N₁ = 2 or 4, with three hidden layers.", _box_instances, "box"
        ),
    ),
)


def _smallest() -> tuple[bool, str]:
    machine = shared.padded(regions.rbm([[3], [3]], None, [-1, -2]), (1,))
    return shared.outnumbers_the_vertices(shared.binomial_sum(1, 2), machine)


PROP6_CUBE = Claim(
    id="prop6-cube",
    source="Kiwaki, Proposition 6",
    title="A DBM reaches the binomial sum on the cube",
    statement=(
        "For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions on the cube."
    ),
    hypotheses=(shared.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=shared.SEE_MAXIMA,
    checks=(Counterexample("The DBM with layers (1, 2, 1).", _smallest),),
)
