"""The maxima that the atlas leaves open."""

from softdeep.proofs.checks.cases import Bracketed
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.maxima.small import best_known

CLAIM = Claim(
    id="open-maxima",
    source="This toolkit",
    title="The atlas's other machines are the best possible",
    statement=(
        "No DBM with layers (2, 5, 2), and no sDBM with layers (2, 3, 3), has more regions than "
        "the atlas's."
    ),
    recorded="open",
    checks=(
        Bracketed("The DBM (2, 5, 2).", lambda: best_known("dbm", 2, 5, 2)),
        Bracketed("The sDBM (2, 3, 3).", lambda: best_known("sdbm", 2, 3, 3)),
    ),
)
