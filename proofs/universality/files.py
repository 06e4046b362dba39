"""A target distribution in a table."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from softdeep.proofs.universality.targets import SUM_SLACK, check_bits
from softdeep.regions import InputError
from softdeep.regions.arrays import Array
from softdeep.regions.formats.table import Table
from softdeep.regions.scalars import shown

_LAYOUTS = "give 2, 4, 8, … probabilities in one row or column, or a state before each"


def from_table(table: Table, *, normalize: bool) -> tuple[Array, list[str]]:
    """Return the probabilities in a table, and notes on how it was taken.

    The last column holds them. Before it may stand a state: a word of bits, or a column for each.
    """
    rows, notes = table.rows, list[str]()
    if not rows.size:
        raise InputError(f"there are no numbers in it; {_LAYOUTS}")
    if table.labels and _are_words(table.labels):
        if rows.shape[1] != 1:
            raise InputError(f"a state needs one probability, got {rows.shape[1]} columns")
        masses, notes = _by_state(table, table.labels)
    elif 1 in rows.shape:
        masses = rows.ravel()
        if masses.size < 2 or masses.size & (masses.size - 1):
            raise InputError(f"it holds {masses.size} numbers; {_LAYOUTS}")
    elif rows.shape[1] == 2 and _are_words(table.texts(0)):
        masses, notes = _by_state(table, table.texts(0))
    elif rows.shape[1] == 2 and rows[:, 0].tolist() == list(range(len(rows))):
        masses, notes = rows[:, 1], ["the first column numbers the states"]
    elif ((rows[:, :-1] == 0) | (rows[:, :-1] == 1)).all():
        masses, notes = _by_state(table, ["".join(map(str, row)) for row in rows[:, :-1]])
    else:
        raise InputError(f"its {rows.shape[0]} rows do not begin with states in bits; {_LAYOUTS}")
    return _normalized(table, masses, normalize), notes


def _are_words(texts: Sequence[str]) -> bool:
    return len({len(text) for text in texts}) == 1 and not "".join(texts).strip("01")


def _by_state(table: Table, states: Sequence[str]) -> tuple[Array, list[str]]:
    n_bits = len(states[0])
    check_bits(n_bits)
    masses, seen = np.zeros(1 << n_bits, dtype=object), dict[str, int]()
    for state, mass, line in zip(states, table.rows[:, -1], table.lines, strict=True):
        if seen.setdefault(state, line) != line:
            raise InputError(f"lines {seen[state]} and {line} both give the state {state}")
        masses[int(state[::-1], 2)] = mass
    note = f"each row is a state of {n_bits} bits, unit 0 first, and its probability"
    return masses, [note + "; a state that is not listed gets 0" * (len(seen) < len(masses))]


def _normalized(table: Table, masses: Array, normalize: bool) -> Array:
    for row, line in zip(table.rows, table.lines, strict=True):
        if (row < 0).any():
            raise InputError(f"line {line} has a negative number")
    if not (total := Fraction(masses.sum())):
        raise InputError("every probability is 0")
    if not normalize and abs(total - 1) > SUM_SLACK:
        spelled = f"{float(total):.8g}" if total < 1e300 else shown(total)
        raise InputError(
            f"the probabilities add up to {spelled}, not to 1; --normalize divides by that"
        )
    return np.asarray(masses / total)
