"""Proposition 6: a DBM can do what its first layer can."""

from collections.abc import Iterator
from itertools import product

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Certified, Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _instances() -> Iterator[tuple[Machine, int]]:
    for n_visible, width, upper in product((1, 2, 3), (2, 4), ((1,), (1, 1))):
        machine = audit.padded(regions.general_position_rbm(n_visible, width), upper)
        yield machine, audit.binomial_sum(n_visible, width)


def _idle_layers_change_nothing(machine: Machine, upper: list[int]) -> bool:
    return audit.count(audit.padded(machine, tuple(upper))) == audit.count(machine)


CLAIM = Claim(
    id="prop6",
    source="Kiwaki, Proposition 6",
    title="A DBM can match the best RBM on its first layer",
    statement="For suitable parameters, a DBM has at least C(N₁, 0) + … + C(N₁, N₀) regions.",
    hypotheses=("any number of hidden layers",),
    checks=(
        Argued("With zero parameters above layer 1, F̂ is an RBM's, and Theorem 5 applies."),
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
