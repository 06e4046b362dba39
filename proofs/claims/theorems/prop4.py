"""Proposition 4: no more regions than hidden states."""

from softdeep import regions
from softdeep.proofs.checks.cases import Certified, Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _regions_have_their_own_states(machine: Machine) -> bool:
    counted = regions.count_regions(machine)
    return counted.value == len({r.state for r in counted.regions}) <= 2**machine.n_hidden


CLAIM = Claim(
    id="prop4",
    source="Kiwaki, Proposition 4",
    title="No machine has more regions than hidden states",
    statement="A machine with N hidden units has at most 2^N regions.",
    hypotheses=("no links between visible units", "equal pieces count once"),
    checks=(
        Argued(
            "With no visible links, each hidden state's energy is one affine function of v, and "
            "each region is one of those functions."
        ),
        Sampled(
            "Each region has a hidden state of its own, on integer sDBMs with up to 5 hidden "
            "units.",
            audit.small_machines("sdbm"),
            _regions_have_their_own_states,
        ),
        Certified(
            "Attained by RBMs with as many hidden as visible units, from 1 to 4.",
            lambda: ((regions.general_position_rbm(n, n), 2**n) for n in range(1, 5)),
        ),
    ),
)
