"""The bounds that Kiwaki's paper prints. `upper_bound` is never above them, and often below."""

from softdeep.regions.counting.shortcuts.arrangement import most_chambers
from softdeep.regions.extremes.bounds import UpperBound


def printed_bound(kind: str, layers: tuple[int, ...]) -> UpperBound:
    """Return the paper's bound for a stock kind with these layer sizes.

    Examples
    --------
    >>> [int(printed_bound(kind, (2, 3, 3))) for kind in ("rbm", "dbm", "sdbm")]
    [22, 8, 64]
    """
    if kind == "rbm":
        return UpperBound(most_chambers(sum(layers[1:]), layers[0]), "Theorem 5")
    if kind == "dbm":
        return UpperBound(1 << sum(layers[1:2]), "Theorem 7")
    return UpperBound(1 << sum(layers[1:]), "Proposition 4")
