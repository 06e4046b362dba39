"""Proposition 8: a wide first layer wastes a DBM's hidden states. On Rⁿ, the box and the cube."""

from collections.abc import Iterator

import sympy

from softdeep.proofs.checks import Argued, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.symbolic import Equal, Greater, Step, Symbolic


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


PROP8 = Claim(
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
            "Never reached by integer DBMs with N₁ > N₀ or with a second layer, targeting "
            "the most regions.",
            shared.small_machines("dbm", lambda layers: is_wide(layers) or len(layers) > 2),
            lambda machine: shared.count(machine) < 2**machine.n_hidden,
            score=lambda machine: shared.count(machine) / 2**machine.n_hidden,
        ),
    ),
)


PROP8_BOX = Claim(
    id="prop8-box",
    source="Kiwaki, Proposition 8",
    title="In the box too, a wide DBM never uses every hidden state",
    statement="A DBM with N₁ > N₀ has fewer than 2^N regions in the box.",
    domain="box",
    checks=(
        Argued("The box holds no more regions than Rⁿ does."),
        Sampled(
            "Never reached by integer DBMs, even when all their regions are moved into the box.",
            shared.small_machines("dbm", lambda layers: layers[1] > layers[0]),
            lambda m: shared.count(shared.into_box(m), "box") < 2**m.n_hidden,
        ),
    ),
)


PROP8_CUBE = Claim(
    id="prop8-cube",
    source="Kiwaki, Proposition 8",
    title="On the cube too, a wide DBM never uses every hidden state",
    statement="A DBM with N₁ > N₀ has fewer than 2^N regions on the cube.",
    hypotheses=(shared.STRICT,),
    domain="cube",
    checks=(
        Argued("There are 2^N₀ vertices, and N₀ < N₁ ≤ N."),
        Sampled(
            "Never reached by integer DBMs with up to 5 hidden units.",
            shared.small_machines("dbm", lambda layers: layers[1] > layers[0]),
            lambda m: shared.count(m, "cube") < 2**m.n_hidden,
        ),
    ),
)
