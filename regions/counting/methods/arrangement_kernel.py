"""Deletion and restriction, compiled, in arithmetic modulo several primes at once.

Every entry is a minor of the input times earlier pivots. An entry that is not zero modulo the
first prime is not zero. One that is zero modulo all of them is zero, because their product exceeds
every minor and each pivot is invertible. If the primes ever disagree, the walk reports UNLUCKY.
"""

from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.jit import helper, kernel

# At this size a float quotient is within 0.7 of the true one, so a residue is less than its prime.
PRIME_BITS = 48
UNLUCKY, FINISHED = -1, -2
# The threads share out the nodes at this depth.
_SPLIT_LEVEL = 2


class Walk(NamedTuple):
    """A depth-first walk that can be resumed, and what it has counted.

    ``rows[level, prime]`` holds ``sizes[level]`` distinct hyperplanes (a, c) in the flat at that
    level, and `leads` a column of each that can serve as pivot. ``whitney[k]`` counts the sets of k
    hyperplanes with no broken circuit, except those below nodes with m independent hyperplanes,
    which ``independent[level, m]`` counts. `state` is the level, and the nodes seen at the split.
    """

    primes: Array
    reciprocals: Array
    rows: Array
    leads: Array
    sizes: Array
    cursors: Array
    whitney: Array
    independent: Array
    scratch: Array
    state: Array


def new_walk(rows: Array, primes: list[int]) -> Walk | None:
    """Return a walk over distinct integer hyperplanes, or None if a prime divides a pivot."""
    count, d = len(rows), rows.shape[1] - 1
    stack = np.zeros((d, len(primes), count, d + 1), np.int64)
    stack[0] = [(rows + p // 2) % p - p // 2 for p in primes]
    leads = np.zeros((d, count), np.int64)
    sizes, cursors = np.zeros((2, d), np.int64)
    leads[0], sizes[0] = (rows != 0).argmax(axis=1), count
    if not stack[0][:, np.arange(count), leads[0]].all():
        return None
    counts = np.zeros(d + 1, np.int64), np.zeros((d, d + 1), np.int64)
    memory = np.zeros((d, d), np.int64), np.zeros(2, np.int64)
    moduli = np.array(primes, np.int64)
    return Walk(moduli, 1.0 / moduli, stack, leads, sizes, cursors, *counts, *memory)


@helper
def _cross(a: int, b: int, c: int, d: int, prime: int, reciprocal: float) -> int:
    """Return a residue of ab − cd; the products wrap around, but their difference is small."""
    quotient = np.int64(np.rint((float(a) * float(b) - float(c) * float(d)) * reciprocal))
    u = np.uint64
    return int(np.int64(u(a) * u(b) - u(c) * u(d) - u(quotient) * u(prime)))


@kernel
def advance(walk: Walk, effort: int, thread: int, n_threads: int) -> int:
    """Walk on for about `effort` operations, and return those done, or FINISHED or UNLUCKY."""
    d = len(walk.sizes)
    level, done = walk.state[0], 0
    split = min(_SPLIT_LEVEL, d - 1)
    while done < effort:
        walk.cursors[level] += 1
        if walk.cursors[level] >= walk.sizes[level]:
            if level == 0:
                return FINISHED
            level -= 1
            continue
        if level + 1 == split:
            walk.state[1] += 1
            if walk.state[1] % n_threads != thread:
                continue
        done += work_of(walk.cursors[level], d - level, len(walk.primes))
        size = _restrict(walk, level, walk.cursors[level])
        if size == UNLUCKY:
            return UNLUCKY
        mine = level + 1 >= split or thread == 0
        if level + 2 == d or size <= 1:
            walk.whitney[level + 2] += size * mine
        elif size < d - level and _independent(walk, level + 1, size):
            walk.independent[level + 1, size] += mine
        else:
            walk.whitney[level + 2] += size * mine
            level += 1
            walk.sizes[level], walk.cursors[level] = size, 0
    walk.state[0] = level
    return done


@helper
def work_of(n_rows: int, dimension: int, n_primes: int) -> int:
    """Return roughly how many residues it takes to restrict `n_rows` hyperplanes to another."""
    return n_rows * (dimension * n_primes + n_rows // 2) + 8


@kernel
def descend(walk: Walk, level: int, pivot: int) -> int:
    """Restrict once, and return how many hyperplanes need further restriction, or UNLUCKY."""
    size, dimension = _restrict(walk, level, pivot), len(walk.sizes) - level - 1
    if size > 0 and (dimension == 1 or (size <= dimension and _independent(walk, level + 1, size))):
        return 0
    return size


@helper
def _restrict(walk: Walk, level: int, pivot: int) -> int:
    """Write the distinct traces that the rows before `pivot` leave on it, and return how many."""
    rows, below = walk.rows, level + 1
    width, column = len(walk.sizes) - level, walk.leads[level, pivot]
    size = 0
    for row in range(pivot):
        for p in range(len(walk.primes)):
            a, c = rows[level, p, pivot, column], rows[level, p, row, column]
            for j in range(width):
                old = j + (j >= column)
                b, d = rows[level, p, row, old], rows[level, p, pivot, old]
                rows[below, p, size, j] = _cross(a, b, c, d, walk.primes[p], walk.reciprocals[p])
        lead = 0
        while lead < width - 1 and rows[below, 0, size, lead] == 0:
            lead += 1
        for p in range(1, len(walk.primes)):
            for j in range(min(lead + 1, width - 1)):
                if (rows[below, p, size, j] == 0) != (j < lead):
                    return UNLUCKY
        if lead == width - 1:  # Parallel to the pivot, so it leaves no trace.
            continue
        walk.leads[below, size] = lead
        for other in range(size):
            if walk.leads[below, other] == lead and _same(walk, below, 0, size, other, width):
                for p in range(1, len(walk.primes)):
                    if not _same(walk, below, p, size, other, width):
                        return UNLUCKY
                break
        else:
            size += 1
    return size


@helper
def _same(walk: Walk, level: int, p: int, first: int, second: int, width: int) -> bool:
    rows, lead = walk.rows, walk.leads[level, first]
    a, c = rows[level, p, first, lead], rows[level, p, second, lead]
    for j in range(width - 1, lead, -1):
        b, d = rows[level, p, second, j], rows[level, p, first, j]
        if _cross(a, b, c, d, walk.primes[p], walk.reciprocals[p]) != 0:
            return False
    return True


@helper
def _independent(walk: Walk, level: int, size: int) -> bool:
    """Return whether the normals are independent modulo the first prime, which proves they are."""
    matrix, width = walk.scratch, len(walk.sizes) - level
    for row in range(size):
        for j in range(width):
            matrix[row, j] = walk.rows[level, 0, row, j]
    for row in range(size):
        lead = 0
        while lead < width and matrix[row, lead] == 0:
            lead += 1
        if lead == width:
            return False
        for other in range(row + 1, size):
            a, c = matrix[row, lead], matrix[other, lead]
            if c != 0:
                for j in range(width):
                    b, d = matrix[other, j], matrix[row, j]
                    matrix[other, j] = _cross(a, b, c, d, walk.primes[0], walk.reciprocals[0])
    return True
