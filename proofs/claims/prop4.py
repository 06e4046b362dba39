"""Proposition 4: no more regions than hidden states. On Rⁿ, the box and the cube."""

from softdeep import regions
from softdeep.proofs.checks import Certified, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.formal import Formal
from softdeep.regions import Machine


def _regions_have_their_own_states(machine: Machine) -> bool:
    counted = regions.count_regions(machine)
    return counted.value == len({r.state for r in counted.regions}) <= 2**machine.n_hidden


PROP4 = Claim(
    id="prop4",
    source="Kiwaki, Proposition 4",
    title="No machine has more regions than hidden states",
    statement="A machine with N hidden units has at most 2^N regions.",
    hypotheses=("no links between visible units", "equal pieces count once"),
    checks=(
        Formal("For all sizes and weights, on every domain.", "proposition4"),
        Sampled(
            "Each region has a hidden state of its own, on integer sDBMs with up to 5 hidden "
            "units.",
            shared.small_machines("sdbm"),
            _regions_have_their_own_states,
        ),
        Certified(
            "Attained by RBMs with as many hidden as visible units, from 1 to 4.",
            lambda: ((regions.general_position_rbm(n, n), 2**n) for n in range(1, 5)),
        ),
    ),
)


PROP4_BOX = Claim(
    id="prop4-box",
    source="Kiwaki, Proposition 4",
    title="In the box, no more regions than hidden states",
    statement="A machine has no more regions in the box than on Rⁿ, and so at most 2^N.",
    domain="box",
    checks=(
        Formal(
            "Both hold for all sizes and weights, on every domain.",
            ["atMost_of_space", "proposition4"],
        ),
        Sampled(
            "Both hold on integer sDBMs with up to 5 hidden units.",
            shared.small_machines("sdbm"),
            lambda m: shared.count(m, "box") <= shared.count(m) <= 2**m.n_hidden,
        ),
    ),
)


PROP4_CUBE = Claim(
    id="prop4-cube",
    source="Kiwaki, Proposition 4",
    title="On the cube, no more regions than hidden states",
    statement="At most 2^N pieces are lowest at some vertex of the cube, tied or not.",
    domain="cube",
    checks=(
        Formal("For all sizes and weights, on every domain.", "proposition4_weak"),
        Sampled(
            "Never exceeded by integer sDBMs with up to 5 hidden units.",
            shared.small_machines("sdbm"),
            lambda m: shared.within(m, 2**m.n_hidden),
        ),
    ),
)
