"""The atlas: its machines, the maxima that it settles, and those that it leaves open."""

from collections.abc import Iterator
from functools import partial

from softdeep import regions
from softdeep.proofs.checks import Argued, Bracketed, Certified, Exhaustive
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.regions import Architecture, Machine
from softdeep.regions.display import KIND_NAMES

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


def _small_maxima_instances() -> Iterator[tuple[Machine, int]]:
    for (kind, *hidden), most in _MAXIMA.items():
        yield best_known(str(kind), 1, *map(int, hidden)).machine, most


SMALL_MAXIMA = Claim(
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
        Certified("Each is attained by the atlas's machine.", _small_maxima_instances),
        Exhaustive(
            "Each equals the bound that the lemma gives.",
            _MAXIMA.items(),
            lambda shape, most: (
                regions.upper_bound(Architecture((1, *shape[1:]), shape[0])) == most
            ),
        ),
    ),
)


def _is_sound(entry: regions.SearchResult) -> bool:
    allowed = entry.architecture.masks
    obeys = all(pair in allowed for pair in entry.machine.architecture.masks)
    return obeys and shared.count(entry.machine) == entry.count <= entry.upper_bound


ATLAS = Claim(
    id="atlas",
    source="This toolkit",
    title="The atlas's machines have the counts that it lists",
    statement=(
        "Each machine of the atlas has its architecture's links only, and the listed count, which "
        "is within the listed bound."
    ),
    checks=(Exhaustive("Every machine is recounted.", regions.atlas(), _is_sound),),
)


_OPEN = [entry.architecture for entry in regions.atlas() if not entry.optimal]

OPEN_MAXIMA = Claim(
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
