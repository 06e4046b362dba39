"""The stored machines have their stored counts."""

from softdeep import regions
from softdeep.proofs.checks.cases import Exhaustive
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit


def _is_sound(entry: regions.SearchResult) -> bool:
    allowed = entry.architecture.masks
    obeys = all(pair in allowed for pair in entry.machine.architecture.masks)
    return obeys and audit.count(entry.machine) == entry.count <= entry.upper_bound


CLAIM = Claim(
    id="atlas",
    source="This toolkit",
    title="The atlas's machines have the counts that it lists",
    statement=(
        "Each machine of the atlas has its architecture's links only, and the listed count, which "
        "is within the listed bound."
    ),
    checks=(Exhaustive("Every machine is recounted.", regions.atlas(), _is_sound),),
)
