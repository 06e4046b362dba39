"""The best machines known for small architectures."""

import json
from functools import cache
from importlib import resources
from typing import Any

from softdeep.files import TooLargeError
from softdeep.regions.extremes.bounds import upper_bound
from softdeep.regions.extremes.search import SearchResult, search
from softdeep.regions.formats import from_json
from softdeep.regions.machines import Architecture


@cache
def atlas() -> tuple[SearchResult, ...]:
    """Return the best known machine of each small RBM, DBM and sDBM with 1 to 3 visible units.

    The machines and their counts are stored; ``proofs.verify("atlas")`` recounts them. Later
    releases may add shapes, and raise the counts that are not `optimal`.

    Examples
    --------
    >>> best = {entry.architecture: entry for entry in atlas()}
    >>> best[Architecture((1, 2, 2), "sdbm")].count
    10
    """
    entries = []
    text = resources.files(__package__).joinpath("atlas.json").read_text("utf-8")
    for entry in json.loads(text)["entries"]:
        machine = from_json(json.dumps(entry["machine"]))
        shape = Architecture(machine.layers, entry["kind"])
        entries.append(SearchResult(shape, machine, entry["count"], upper_bound(shape)))
    return tuple(entries)


def best_known(architecture: Architecture, **options: Any) -> SearchResult | None:
    """Return the atlas's entry or a search's result; None if it is too large to search."""
    for entry in atlas():
        if entry.architecture == architecture:
            return SearchResult(architecture, entry.machine, entry.count, entry.upper_bound)
    try:
        return search(architecture, **options)
    except TooLargeError:
        return None
