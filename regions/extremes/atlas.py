"""The best machines known for small architectures."""

import json
from functools import cache
from importlib import resources

from softdeep.regions.extremes.bounds import upper_bound
from softdeep.regions.extremes.search import SearchResult
from softdeep.regions.formats.machine_json import from_json
from softdeep.regions.machines.architecture import Architecture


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
