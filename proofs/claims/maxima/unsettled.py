"""The maxima that the atlas leaves open."""

from functools import partial

from softdeep import regions
from softdeep.proofs.checks.cases import Bracketed
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.maxima.small import best_known
from softdeep.regions.display import KIND_NAMES

_OPEN = [entry.architecture for entry in regions.atlas() if not entry.optimal]

CLAIM = Claim(
    id="open-maxima",
    source="This toolkit",
    title="The atlas's other machines are the best possible",
    statement=(
        "Where the atlas's machine falls short of the upper bound, no machine of its architecture "
        "has more regions."
    ),
    recorded="open",
    checks=[
        Bracketed(
            f"The {KIND_NAMES[shape.kind]} {shape.layers}.",
            partial(best_known, shape.kind, *shape.layers),
        )
        for shape in _OPEN
    ],
)
