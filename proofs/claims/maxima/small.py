"""The true maxima of some small architectures."""

from collections.abc import Iterator

from softdeep import regions
from softdeep.proofs.checks.cases import (
    Certified,
    Exhaustive,
)
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.regions import Architecture, Machine

_MAXIMA = {
    ("sdbm", 2, 2): 10,
    ("sdbm", 3, 2): 14,
    ("sdbm", 3, 3): 24,
    ("sdbm", 2, 2, 2): 35,
    ("dbm", 4, 2): 14,
    ("dbm", 5, 2): 18,
    ("dbm", 5, 3): 28,
}


def best_known(kind: str, *layers: int) -> regions.SearchResult:
    """Return an entry of the atlas."""
    return next(e for e in regions.atlas() if e.architecture == Architecture(layers, kind))


def _instances() -> Iterator[tuple[Machine, int]]:
    for (kind, *hidden), most in _MAXIMA.items():
        yield best_known(str(kind), 1, *map(int, hidden)).machine, most


CLAIM = Claim(
    id="small-maxima",
    source="This toolkit",
    title="The true maxima of small machines with one visible unit",
    statement=(
        "With one visible unit, the most regions is 10, 14, 24 and 35 for sDBMs with hidden "
        "layers (2, 2), (3, 2), (3, 3) and (2, 2, 2). It is 14, 18 and 28 for DBMs with (4, 2), "
        "(5, 2) and (5, 3)."
    ),
    checks=(
        Argued("That none is exceeded rests on the chain lemma, whose proof is in words."),
        Certified("Each is attained by the atlas's machine.", _instances),
        Exhaustive(
            "Each equals the bound that the lemma gives.",
            _MAXIMA.items(),
            lambda shape, most: (
                regions.upper_bound(Architecture((1, *shape[1:]), shape[0])) == most
            ),
        ),
    ),
)
