"""One dimension: the envelope of lines, with its regions from left to right."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from softdeep.regions.arrays import Array, states_at
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.exact_lp import Empty, interior_point
from softdeep.regions.counting.core.pieces import Pieces, bytes_per_piece
from softdeep.regions.counting.core.problem import Point, Problem, Tally, between
from softdeep.regions.counting.search.nodes import lexicographic_order
from softdeep.regions.counting.search.survivors import Tree, check_searchable, flip_rows, unit_order
from softdeep.regions.progress import report_progress

METHOD = "lower envelope"
MAX_LINE_BYTES = 3e9
# Up to so many lines, Python finishes before numba has loaded.
_FEW_LINES = 1 << 12
_SECONDS_TO_SORT_A_LINE = 3e-7
_STEP = 1 << 19


def count_on_line(problem: Problem, budget: Budget) -> Tally:
    """Count the regions of a problem with one coordinate."""
    if not len(problem.score.coupled):
        return _of_thresholds(problem)
    n = problem.n_units
    state_of: Callable[[int], Array]
    if _all_lines_are_cheaper(problem) and budget.allows(_SECONDS_TO_SORT_A_LINE * 2**n):
        pieces, state_of = Pieces.of_every_state(problem), lambda i: states_at(n, np.array([i]))[0]
    else:
        check_searchable(n, 1)
        order = unit_order(problem)
        survivors = Tree(problem.select(order, np.arange(1))).survivors(budget)
        if len(survivors.pending):
            return Tally(1, survivors.upper_bound, METHOD)
        states = survivors.states[:, np.argsort(order)]
        states = states[lexicographic_order(states)]
        pieces, state_of = Pieces.of(problem, states), states.__getitem__
    lines = envelope_in_python(pieces) if len(pieces) <= _FEW_LINES else envelope(pieces, budget)
    if lines is None:
        return Tally(1, len(pieces), METHOD)

    def crossing(i: int) -> Fraction:
        (slope, intercept), (next_slope, next_intercept) = pieces.exact(lines[i : i + 2])
        return Fraction(intercept - next_intercept, next_slope - slope)

    return _clipped(problem, len(lines) - 1, crossing, lambda i, _: state_of(int(lines[i])))


def _of_thresholds(problem: Problem) -> Tally:
    """Uncoupled units switch one by one, each where its input is zero."""
    slopes, bias = problem.slopes[:, 0], problem.bias
    points = sorted({Fraction(-b, w) for w, b in zip(slopes, bias, strict=True) if w})

    def state_at(_: int, x: Fraction) -> Array:
        return np.asarray(slopes * x.numerator + bias * x.denominator > 0, np.uint8)

    return _clipped(problem, len(points), points.__getitem__, state_at)


def _clipped(
    problem: Problem,
    n_breakpoints: int,
    breakpoint_at: Callable[[int], Fraction],
    state_at: Callable[[int, Fraction], Array],
) -> Tally:
    """Keep the intervals that reach between the walls."""
    low, high = problem.limits(0)
    indices = range(n_breakpoints)
    first = 0 if low is None else bisect_right(indices, low, key=breakpoint_at)
    last = n_breakpoints if high is None else bisect_left(indices, high, key=breakpoint_at)

    def find(number: int) -> tuple[Array, Point]:
        i = first + number
        x = between(
            low if i == first else breakpoint_at(i - 1), high if i == last else breakpoint_at(i)
        )
        return state_at(i, x), [x]

    return Tally(last - first + 1, last - first + 1, METHOD, find)


def _all_lines_are_cheaper(problem: Problem) -> bool:
    """Pruning pays only if it removes most states, which a few random ones reveal."""
    n = problem.n_units
    if n > 62 or bytes_per_piece(problem) << n > MAX_LINE_BYTES:
        return False
    if n <= 16:
        return True
    sample = np.random.default_rng(0).integers(2, size=(32, n), dtype=np.uint8)
    return any(not isinstance(interior_point(flip_rows(problem, s), 1), Empty) for s in sample)


def envelope_in_python(pieces: Pieces) -> Array:
    """Return the numbers of the lines that are alone highest somewhere; of equals, the first."""
    highest: dict[int, tuple[int, int]] = {}
    for number, (slope, intercept) in enumerate(pieces.exact(np.arange(len(pieces))).tolist()):
        if slope not in highest or intercept > highest[slope][0]:
            highest[slope] = intercept, number
    chain: list[tuple[int, int, int]] = []
    for slope, (intercept, number) in sorted(highest.items()):
        while len(chain) > 1:
            (s0, q0, _), (s1, q1, _) = chain[-2:]
            if (q0 - q1) * (slope - s1) < (q1 - intercept) * (s1 - s0):
                break
            chain.pop()
        chain.append((slope, intercept, number))
    return np.array([number for _, _, number in chain])


def envelope(pieces: Pieces, budget: Budget) -> Array | None:
    """Return the same as `envelope_in_python`, compiled; or None if time runs out."""
    from softdeep.regions.counting.kernels.hull import extend_envelope

    slopes, intercepts = pieces.slopes[:, 0], pieces.intercepts
    if budget.spent:
        return None
    order = np.argsort(slopes[:, 0]) if slopes.shape[1] == 1 else np.lexsort(slopes.T)
    work = np.zeros((3, 2 * (slopes.shape[1] + intercepts.shape[1]) + 1), np.int64)
    size = 0
    for start in range(0, len(order), _STEP):
        if budget.spent:
            return None
        stop = min(start + _STEP, len(order))
        size = extend_envelope(slopes, intercepts, order, size, start, stop, work)
        report_progress("building the envelope", stop / len(order))
    return order[:size]
