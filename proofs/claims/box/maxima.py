"""Every architecture has the same maximum in the box as on Rⁿ."""

from softdeep.proofs.checks.cases import Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _fits(machine: Machine) -> bool:
    moved = audit.into_box(machine)
    is_alike = moved.architecture == machine.architecture
    return is_alike and audit.count(moved, "box") == audit.count(machine)


CLAIM = Claim(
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
        Argued(
            "Substituting a v + c for each visible unit keeps the architecture, and can bring a "
            "point of every region into the box."
        ),
        Sampled(
            "That substitution keeps the links, and puts every region in the box.",
            audit.small_machines("sdbm"),
            _fits,
        ),
    ),
)
