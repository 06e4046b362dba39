"""Facts about small machines from their energy alone, to hold the counters against."""

from fractions import Fraction
from itertools import product

import numpy as np

from softdeep import regions
from softdeep.regions.arrays import Array
from softdeep.regions.counting import reference


def hidden_states(machine: regions.Machine) -> Array:
    """Return every hidden state, one to a row."""
    return np.array(list(product((0, 1), repeat=machine.n_hidden)))


def lines(machine: regions.Machine, states: Array) -> list[tuple[Fraction, Fraction]]:
    """Return the slope and the intercept of each state's energy, with one visible unit."""
    at_zero, at_one = (regions.energy(machine, [v], states) for v in (0, 1))
    return list(zip(at_one - at_zero, at_zero, strict=True))


def agrees_with_reference(machine: regions.Machine) -> bool:
    """Return whether the fast counter finds just the regions that the slow, obvious one does."""
    found = [((*r.slope, r.intercept), r.state) for r in regions.count_regions(machine).regions]
    return sorted(found) == sorted(reference.regions(reference.pieces(machine)).items())


def witnessed_states(machine: regions.Machine) -> int:
    """Return how many counted regions have a state that alone is lowest at the region's witness."""
    states, winners = hidden_states(machine), set()
    for region in regions.count_regions(machine).regions:
        energies = regions.energy(machine, region.witness, states)
        if states[energies == energies.min()].tolist() == [list(region.state)]:
            winners.add(region.state)
    return len(winners)
