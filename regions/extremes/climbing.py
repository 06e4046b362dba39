"""Searching an architecture that has too many states to score them all."""

from collections.abc import Callable, Generator

import numpy as np

from softdeep.regions.arrays import Array, exactly, to_integers
from softdeep.regions.extremes.record import Record
from softdeep.regions.extremes.wiring import Wiring
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.machines.machine import Machine

_UNITS_IN_A_PART = 9


def from_parts(wiring: Wiring, solve: Callable[[Architecture], Machine]) -> Machine:
    """Deal the hidden units into small parts with one visible unit each, and solve each alone.

    The counts of parts on different visible units multiply, and the others add.
    """
    d = wiring.n_visible
    n_parts = min(wiring.n_hidden, d * -(-wiring.n_hidden // (d * _UNITS_IN_A_PART)))
    weights, biases = np.zeros(wiring.linked.shape, object), np.zeros(len(wiring.linked), object)
    solved: dict[Architecture, Machine] = {}
    for part in range(n_parts):
        units = np.append(part % d, np.arange(d + part, len(biases), n_parts))
        architecture = _among(wiring, units)
        if architecture not in solved:
            solved[architecture] = solve(architecture)
        own_weights, own_biases = Wiring.of(architecture).arrays(solved[architecture])
        # Equal parts on one visible unit would share their breakpoints.
        shifted = own_biases * 101 + own_weights[:, 0] * (part // d)
        weights[np.ix_(units, units)], biases[units] = own_weights * 101, shifted
    return wiring.machine(weights, biases)


def _among(wiring: Wiring, units: Array) -> Architecture:
    layers = [units[wiring.layer[units] == k] for k in np.unique(wiring.layer[units])]
    masks = {
        (k, l): wiring.linked[np.ix_(layers[k], layers[l])]
        for k in range(len(layers))
        for l in range(k)
    }
    return Architecture(map(len, layers), masks)


def climb(record: Record, random: np.random.Generator) -> Generator[None, None, None]:
    """Disturb the best machine's parameters, and keep whatever loses no region. Yield each step."""
    wiring = record.wiring
    while True:
        table, _ = to_integers(exactly(np.column_stack(wiring.arrays(record.machine))))
        table = table * max(1, (1 << 30) // (abs(table).max() or 1))
        sizes = np.maximum(abs(table), (abs(table).max() >> int(random.integers(4, 24))) + 1000)
        noise = random.integers(-1000, 1001, table.shape) * (random.random(table.shape) < 0.3)
        table = table + sizes * noise // (1000 << int(random.integers(12)))
        if record.offer(wiring.machine(table[:, :-1], table[:, -1]), keep_ties=True) is None:
            return
        yield
