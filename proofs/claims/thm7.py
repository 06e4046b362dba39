"""Theorem 7: only a DBM's first hidden layer counts."""

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import audit, strategies
from softdeep.proofs.checks import Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.regions import Machine


def full_dbm(width: int) -> Machine:
    """Return a DBM with layers (1, N1, N1 − 1) and the F̂ of gBM(N1), for N1 = `width` ≥ 2.

    Each second-layer unit is best as a copy of one first-layer unit, and passes on that unit's
    couplings to the earlier ones.
    """
    a = [2**k for k in range(width)]
    upper = [
        [-a[k] * a[l] if l < k else a[k] * (a[k] - 1) * (l == k) for l in range(width)]
        for k in range(1, width)
    ]
    biases = [[0], [-3 * x * (x - 1) // 2 for x in a], [0] * (width - 1)]
    return Machine((1, width, width - 1), {(1, 0): [[x] for x in a], (2, 1): upper}, biases)


def _never_exceeded(machine: Machine) -> bool:
    return bool(regions.count_regions(machine).value <= 2 ** machine.layers[1])


def _attained(width: int) -> bool:
    return bool(regions.count_regions(full_dbm(width)).value == 2**width)


def _attained_when_deeper(width: int, couplings: list[int]) -> bool:
    # Scaled up, the construction's margins are wider than anything that the new layers add.
    machine = full_dbm(width).scale(100)
    for layer, coupling in enumerate(couplings, start=3):
        below = [coupling] * machine.layers[-1]
        machine = machine.add_unit(layer, weights={layer - 1: below}, bias=-coupling)
    return bool(regions.count_regions(machine).value == 2**width)


def _deep_dbms(max_hidden: int, max_weight: int) -> st.SearchStrategy[tuple[Machine]]:
    shapes = strategies.architectures("dbm", max_hidden=max_hidden, min_depth=3)
    return st.tuples(strategies.machines(shapes, max_weight=max_weight))


CLAIM = Claim(
    id="thm7",
    source="Kiwaki, Theorem 7",
    title="Only a DBM's first hidden layer counts",
    statement=(
        "However many hidden layers a DBM has, it has at most 2^N₁ regions, where N₁ is the size "
        "of the first."
    ),
    recorded="holds",
    checks=(
        Sampled(
            "Never exceeded, by integer DBMs with three or four hidden layers and up to 12 hidden "
            "units.",
            _deep_dbms(12, 8),
            _never_exceeded,
        ),
        Exhaustive(
            "Attained with a single visible unit and N₁ − 1 units in the second layer, for every "
            "N₁ from 2 to 10. The paper does not claim this.",
            [(width,) for width in range(2, 11)],
            _attained,
        ),
        Sampled(
            "Still attained with one or two further layers on top, for N₁ ≤ 5.",
            st.tuples(st.integers(2, 5), st.lists(st.integers(-4, 4), min_size=1, max_size=2)),
            _attained_when_deeper,
        ),
        Sampled(
            "On deep DBMs full of ties, the counter finds the same regions as the reference "
            "counter.",
            _deep_dbms(5, 2),
            audit.agrees_with_reference,
        ),
    ),
)
