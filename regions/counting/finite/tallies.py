"""The two finite domains: the vertices of the cube, and the rows of a data set."""

from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array, binary_states, exactly, states_at
from softdeep.regions.counting.core.budget import WAY_OUT, Budget
from softdeep.regions.counting.core.problem import Point, Problem, Tally
from softdeep.regions.counting.finite.census import METHOD, Census, take_census
from softdeep.regions.counting.methods import Factor
from softdeep.regions.errors import TooLargeError

MAX_CUBE_DIMENSION = 26
_CHUNK = 1 << 16


def count_on_cube(problem: Problem, budget: Budget) -> list[Factor]:
    """Return a factor for each independent part, since the cube is a product as well."""
    return [
        Factor(units, axes, _on_cube(problem.select(units, axes), budget))
        for units, axes in sorted(problem.independent_parts(), key=lambda part: len(part[0]))
    ]


def _on_cube(problem: Problem, budget: Budget) -> Tally:
    d = problem.dimension
    if d > MAX_CUBE_DIMENSION and not budget.limited:
        raise TooLargeError(
            f"the cube of {d} connected visible units has 2^{d} vertices, and the limit is "
            f"2^{MAX_CUBE_DIMENSION}; {WAY_OUT}"
        )
    if d > MAX_CUBE_DIMENSION:
        # No time limit is long enough, and vertices spread over the cube see the most regions.
        sample = np.random.default_rng(0).integers(2, size=(_CHUNK, d), dtype=np.uint8)
        found = _over(problem, [sample], _CHUNK, sample.__getitem__, budget).lower
        return Tally(found, 1 << min(d, int(problem.sloped.sum())), METHOD)
    chunks = (binary_states(d, at, min(at + _CHUNK, 1 << d)) for at in range(0, 1 << d, _CHUNK))
    return _over(problem, chunks, 1 << d, lambda i: states_at(d, np.array([i]))[0], budget)


def count_over_rows(problem: Problem, rows: Array, budget: Budget) -> tuple[Factor, bool]:
    """Return the one factor, as rows tie all parts together, and whether the sample limits it."""
    tally = _over(problem, [rows], len(rows), rows.__getitem__, budget)
    factor = Factor(np.arange(problem.n_units), np.arange(problem.dimension), tally)
    if tally.find is None:
        return factor, False
    n_distinct = len({tuple(row) if rows.dtype == object else (row + 0).tobytes() for row in rows})
    # With r regions among m distinct rows, at least 2r − m of the rows have a region to themselves.
    return factor, 2 * (2 * tally.lower - n_distinct) > n_distinct


def _over(
    problem: Problem,
    chunks: Iterable[Array],
    n_points: int,
    point_at: Callable[[int], Array],
    budget: Budget,
) -> Tally:
    try:
        census = take_census(problem.score, chunks, n_points, budget)
    except TooLargeError as error:
        if not budget.limited:
            raise TooLargeError(f"{error}; or set a time limit, or use an estimate") from None
        census = Census()
    found = sorted(census.alone)
    upper = min(len(found) + n_points - census.n_seen, 1 << int(problem.sloped.sum()))
    if census.n_seen < n_points:
        # Claiming no more than this keeps an unfinished census from passing as a finished one.
        return Tally(min(len(found), upper - 1), upper, METHOD)

    def find(i: int) -> tuple[Array, Point]:
        state = np.unpackbits(np.frombuffer(found[i], np.uint8), count=problem.n_units)
        return state, [Fraction(x) for x in exactly(point_at(census.alone[found[i]][0]))]

    shares = [Fraction(census.alone[key][1], n_points) for key in found]
    return Tally(len(found), upper, METHOD, find, census.weak, shares)
