"""The most regions of an architecture in the box and on the cube."""

from itertools import product

import numpy as np

from softdeep.proofs import strategies
from softdeep.proofs.checks import Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal
from softdeep.regions import Machine
from softdeep.regions.counting import reference


def _fits(machine: Machine) -> bool:
    moved = shared.into_box(machine)
    is_alike = moved.architecture == machine.architecture
    return is_alike and shared.count(moved, "box") == shared.count(machine)


BOX_MAXIMA = Claim(
    id="box-maxima",
    source="This toolkit",
    title="Every maximum is the same in the box",
    statement=(
        "The most regions that an architecture can have in the box is the most that it can have "
        "on Rⁿ."
    ),
    hypotheses=("the parameters may change; a given machine usually has fewer regions in the box",),
    domain="box",
    checks=(
        Formal("For every architecture, with any mask.", "box_maxima"),
        Sampled(
            "That substitution keeps the links, and puts every region in the box.",
            shared.small_machines("sdbm"),
            _fits,
        ),
    ),
)


def _maximum(layers: tuple[int, ...], kind: str) -> int:
    return 1 << min(layers[0], sum(layers[1:]) if kind == "sdbm" else layers[1])


def _attained(n_visible: int, hidden: tuple[int, ...], kind: str) -> bool:
    # Each hidden unit that may see the visible layer copies one unit of it.
    layers, seeing = (n_visible, *hidden), hidden if kind == "sdbm" else hidden[:1]
    blocks = np.split(2 * np.eye(sum(seeing), n_visible, dtype=int), np.cumsum(seeing)[:-1])
    weights = {(k, 0): block for k, block in enumerate(blocks, start=1)}
    machine = Machine(layers, weights, [[0] * n_visible, *([-1] * size for size in hidden)])
    return shared.count(machine, "cube") == _maximum(layers, kind)


def _never_exceeded(machine: Machine) -> bool:
    pieces = reference.pieces(machine)
    lowest = (reference.lowest(pieces, x) for x in product((0, 1), repeat=machine.n_visible))
    alone = {tied[0] for tied in lowest if len(tied) == 1}
    kind = "dbm" if machine.architecture.kind == "dbm" else "sdbm"
    return shared.count(machine, "cube") == len(alone) <= _maximum(machine.layers, kind)


CUBE_MAXIMA = Claim(
    id="cube-maxima",
    source="This toolkit",
    title="On binary inputs, an sDBM has no advantage over an RBM",
    statement=(
        "On the cube, the most regions is 2^(min(N₀, N₁)) for an RBM or a DBM, and 2^(min(N₀, N)) "
        "for an sDBM with N hidden units. An RBM with N hidden units reaches that too."
    ),
    hypotheses=(shared.STRICT,),
    domain="cube",
    checks=(
        Formal(
            "For all sizes, no weights exceed these maxima, and some attain them.", "cube_maxima"
        ),
        Exhaustive(
            "Attained by units that copy the visible ones, for N₀ ≤ 6 and up to three layers of "
            "up to 3.",
            [
                (n_visible, hidden, kind)
                for n_visible, depth, kind in product(range(1, 7), (1, 2, 3), ("dbm", "sdbm"))
                for hidden in product((1, 3), repeat=depth)
            ],
            _attained,
        ),
        Sampled(
            "Never exceeded by integer machines, whose counts agree with a vertex-by-vertex "
            "listing.",
            strategies.machines(
                shared.shapes("23", "311", "1111", "3121")
                | shared.shapes("312", "3111", kind="dbm"),
                max_weight=3,
            ),
            _never_exceeded,
        ),
    ),
)
