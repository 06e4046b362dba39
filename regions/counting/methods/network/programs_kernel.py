"""One program from a cold start, by the simplex in floats."""

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting.simplex_kernel import (
    EMPTY,
    INSIDE,
    STUCK,
    Program,
    cold_start,
    new_bases,
    new_program,
    prove_empty,
    solve,
)
from softdeep.regions.jit import kernel


def propose(rows: Array) -> tuple[bool, Array | None, list[int]]:
    """Take rows of rounded integers, and look for a point at which all are positive.

    Return whether there is provably none; a guess at one; and a guess at rows that rule it out.
    """
    lp = new_program(rows, 0, 1.0)
    lp = lp._replace(cap=float(np.mean(abs(rows[:, -1]) * lp.scales)) or 1.0)
    (edges,), (basis,) = new_bases(1, rows.shape[1])
    outcome = _solve(lp, edges, basis)
    if outcome == INSIDE and np.isfinite(lp.point).all():
        return False, lp.point[:-1], []
    return outcome == EMPTY, None, basis[(basis >= 0) & (edges[:-1, -1] < -1e-11)].tolist()


@kernel
def _solve(lp: Program, edges: Array, basis: Array) -> int:
    cold_start(edges, basis)
    outcome = solve(lp, len(lp.rows), edges, basis, 0.5)
    return STUCK if outcome == EMPTY and not prove_empty(lp, edges, basis) else outcome
