"""The states of uncoupled units in a plane, found by walking along each unit's line."""

from itertools import groupby

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.problem import Problem
from softdeep.regions.counting.shortcuts.arrangement import distinct_hyperplanes
from softdeep.regions.progress import report_progress


def states_in_plane(problem: Problem) -> Array:
    """Return the sorted states of all chambers; each chamber borders on some stretch of a line."""
    n_bytes = problem.n_units // 8 + 1
    rows = np.column_stack([problem.slopes, problem.bias])
    bits = np.array([1 << (8 * n_bytes - 1 - i) for i in range(problem.n_units)], dtype=object)
    lines = distinct_hyperplanes(rows)
    found: set[int] = set()
    for done, (a, b, c) in enumerate(lines, start=1):
        # Along the line, each unit's input is a positive multiple of rate × t + level.
        frame = np.array([[-b, a, 0], [-a * c, -b * c, a * a + b * b], [a, b, 0]], dtype=object)
        rates, levels, across = frame @ rows.T
        on_line = (rates == 0) & (levels == 0)
        sides = bits[on_line & (across > 0)].sum(), bits[on_line & (across < 0)].sum()
        state = bits[(rates < 0) | ((rates == 0) & (levels > 0))].sum()
        found.update(state | side for side in sides)
        # Unequal fractions differ by at least one over the product of their denominators, so at
        # this precision the floors are equal only where the crossings are.
        precision, crosses = 2 * int(abs(rates).max()).bit_length(), rates != 0
        places = (-levels[crosses] << precision) // rates[crosses]
        for _, together in groupby(sorted(zip(places, bits[crosses], strict=True)), lambda x: x[0]):
            state ^= sum(bit for _, bit in together)
            found.update(state | side for side in sides)
        report_progress("walking along lines", done / len(lines))
    packed = np.frombuffer(b"".join(state.to_bytes(n_bytes) for state in sorted(found)), np.uint8)
    return np.unpackbits(packed.reshape(-1, n_bytes), axis=1, count=problem.n_units)
