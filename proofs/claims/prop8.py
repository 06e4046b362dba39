"""Proposition 8: a wide first layer wastes a DBM's hidden states. On Rⁿ, the box and the cube."""

from softdeep.proofs.checks import Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal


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
        Formal(
            "For all sizes and weights, also with two hidden layers, which the printed proof "
            "leaves out.",
            "proposition8",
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
        Formal("For all sizes and weights, on every domain.", "proposition8"),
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
        Formal("For all sizes and weights, on every domain.", "proposition8"),
        Sampled(
            "Never reached by integer DBMs with up to 5 hidden units.",
            shared.small_machines("dbm", lambda layers: layers[1] > layers[0]),
            lambda m: shared.count(m, "cube") < 2**m.n_hidden,
        ),
    ),
)
