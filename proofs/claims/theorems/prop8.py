"""Proposition 8: a DBM with a wide first layer wastes hidden states."""

from collections.abc import Iterator

import sympy

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.symbolic import Equal, Greater, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit


def _derive() -> Iterator[Step]:
    n, above = sympy.symbols("N_1 m", integer=True, positive=True)
    j = sympy.Symbol("j", integer=True)
    yield Greater(
        "With m ≥ 1 units above layer 1, Theorem 7's bound falls short.", 2 ** (n + above) / 2**n, 1
    )
    yield Equal(
        "With none, N₀ < N₁ leaves Theorem 5's sum short of its last term at least.",
        sympy.Sum(sympy.binomial(n, j), (j, 0, n - 1)),
        2**n - 1,
    )


def is_wide(layers: tuple[int, ...]) -> bool:
    """Return whether the first hidden layer is larger than the visible one."""
    return layers[1] > layers[0]


CLAIM = Claim(
    id="prop8",
    source="Kiwaki, Proposition 8",
    title="A DBM with a wide first layer never uses every hidden state",
    statement="A DBM with N₁ > N₀ has fewer than 2^N regions, where N counts all its hidden units.",
    hypotheses=("N₁ > N₀, which is needed only when there is no second hidden layer",),
    checks=(
        Symbolic(
            "Theorems 5 and 7 cover every case. The printed proof leaves out DBMs with two hidden "
            "layers.",
            _derive,
        ),
        Sampled(
            "Never reached by integer DBMs with N₁ > N₀ or with a second layer, steered towards "
            "the most regions.",
            audit.small_machines("dbm", lambda layers: is_wide(layers) or len(layers) > 2),
            lambda machine: audit.count(machine) < 2**machine.n_hidden,
            score=lambda machine: audit.count(machine) / 2**machine.n_hidden,
        ),
    ),
)
