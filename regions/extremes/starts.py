"""Machines of a given architecture that are known to have many regions."""

import math
from collections.abc import Iterator

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.shortcuts.arrangement import most_chambers
from softdeep.regions.extremes.wiring import Wiring
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.machines.machine import Machine


def constructions(wiring: Wiring) -> Iterator[tuple[Machine, int]]:
    """Yield the known constructions, cut down to the links that are allowed.

    Each comes with the count that it has if it lost no link. That only says which to count.
    """
    kind, (d, *hidden) = wiring.architecture.kind, wiring.architecture.layers
    if kind == "dbm":
        yield _copying(wiring), 1 << min(hidden[0], d + hidden[1])
    if kind != "rbm":
        digits = (len(units) + 1 for hand in _digits(wiring) for units in hand.values())
        yield _counting(wiring), math.prod(digits)
    yield _in_general_position(wiring), most_chambers(int(wiring.sloped.sum()), d)


def copying_dbm(layers: tuple[int, ...]) -> Machine:
    """Return a DBM with 2^min(N1, N0 + N2) regions.

    Layer 1 holds a gBM for each visible unit. A gBM's units must be linked to each other, so each
    but the first has a unit in layer 2 that is best as its copy, and carries its links.

    Examples
    --------
    >>> copying_dbm((1, 3, 2)).weights[2, 1].tolist()
    [[-2, 2, 0], [-4, -8, 12]]
    """
    return _copying(Wiring.of(Architecture(layers, "dbm")))


def _blank(wiring: Wiring) -> tuple[Array, Array]:
    return np.zeros(wiring.linked.shape, object), np.zeros(len(wiring.linked), object)


def _copying(wiring: Wiring) -> Machine:
    weights, biases = _blank(wiring)
    first, second = (np.flatnonzero(wiring.layer == k) for k in (1, 2))
    d = wiring.n_visible
    for place, unit in enumerate(first[: d + len(second)]):
        a = 1 << place // d
        weights[unit, place % d], biases[unit] = a, -3 * a * (a - 1) // 2
        if place >= d:
            copy = second[place - d]
            weights[copy, unit] = a * (a - 1)
            for rank, earlier in enumerate(first[place % d : place : d]):
                weights[copy, earlier] = -(a << rank)
    return wiring.machine(weights, biases)


def counting_sdbm(layers: tuple[int, ...]) -> Machine:
    """Return an sDBM with (N1 + 1)(N2 + 1)… regions on one visible unit, and more on several.

    It is gBM(L) in a mixed radix: the number of units that are on in a layer is one digit of s, and
    the energy is −s v + s (s − 1) / 2 when they are the first of that layer, and higher otherwise.

    Examples
    --------
    >>> counting_sdbm((1, 2, 2)).weights[2, 0].tolist()
    [[3], [3]]
    """
    return _counting(Wiring.of(Architecture(layers, "sdbm")))


def _counting(wiring: Wiring) -> Machine:
    weights, biases = _blank(wiring)
    for axis, digits in enumerate(_digits(wiring)):
        places: dict[int, int] = {}
        place = 1
        for units in digits.values():
            for i, unit in enumerate(units):
                weights[unit, axis], biases[unit] = place, -place * (place * (2 * i + 1) - 1) // 2
                weights[unit, list(places)] = [-place * lower for lower in places.values()]
            places |= dict.fromkeys(units, place)
            place *= len(units) + 1
    return wiring.machine(weights, biases)


def _digits(wiring: Wiring) -> list[dict[int, list[int]]]:
    """Deal hidden units to the visible ones, by layer, wherever the links needed are allowed."""
    hands: list[dict[int, list[int]]] = [{} for _ in range(wiring.n_visible)]
    for unit in np.flatnonzero(wiring.sloped).tolist():
        layer, links = int(wiring.layer[unit]), wiring.linked[unit]
        fitting = [
            (len(hand.get(layer, ())), len(hand), axis)
            for axis, hand in enumerate(hands)
            if links[axis] and all(links[units].all() for k, units in hand.items() if k != layer)
        ]
        if fitting:
            hands[min(fitting)[-1]].setdefault(layer, []).append(unit)
    return hands


def _in_general_position(wiring: Wiring) -> Machine:
    """Put the units with visible links on the moment curve, as Theorem 5's witness does."""
    weights, biases = _blank(wiring)
    sloped, d = np.flatnonzero(wiring.sloped), wiring.n_visible
    for t, unit in enumerate(sloped.tolist(), start=1):
        if len(sloped) <= d and wiring.linked[sloped, :d].all():
            weights[unit, t - 1] = 1
        else:
            weights[unit, :d], biases[unit] = [t**power for power in range(d)], t**d
    return wiring.machine(weights, biases)
