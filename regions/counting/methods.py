"""Split a problem into independent factors, and choose the method for each by its structure."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.bounds import sampled_lower_bound, structural_upper_bound
from softdeep.regions.counting.core import linear
from softdeep.regions.counting.core.budget import Budget
from softdeep.regions.counting.core.problem import Point, Problem, Tally
from softdeep.regions.counting.search.judging import count_by_search
from softdeep.regions.counting.shortcuts.arrangement import distinct_hyperplanes, whitney_numbers
from softdeep.regions.counting.shortcuts.envelope import count_on_line
from softdeep.regions.counting.shortcuts.steering import count_if_steerable
from softdeep.regions.errors import TooLargeError


@dataclass(frozen=True)
class Factor:
    """The count of some units on some coordinates; its witnesses are in those coordinates."""

    units: Array
    axes: Array
    tally: Tally


def count_factors(problem: Problem, budget: Budget) -> list[Factor]:
    """Return factors whose regions combine freely into the regions of `problem`."""
    factors = []
    # The small parts go first, so that a time limit leaves as few as possible unfinished.
    for units, axes in sorted(problem.independent_parts(), key=lambda part: len(part[0])):
        if not len(problem.walls):
            # Any other direction only repeats what these show, and may as well stay at zero.
            axes = axes[linear.pivot_columns(problem.slopes[np.ix_(units, axes)])]
        part, steps = problem.select(units, axes).balanced()
        factors.append(Factor(units, axes, _rescaled(_bounded(part, budget), steps)))
    return factors


def _bounded(problem: Problem, budget: Budget) -> Tally:
    try:
        tally = _count(problem, budget)
    except TooLargeError:
        if not budget.limited:
            raise
        tally = Tally(1, 1 << problem.n_units, "bounds from structure and samples")
    if tally.lower == tally.upper and tally.find:
        return tally
    lower = max(tally.lower, sampled_lower_bound(problem))
    upper = min(tally.upper, structural_upper_bound(problem))
    return Tally(lower, upper, tally.method, _found_later(problem))


def _count(problem: Problem, budget: Budget) -> Tally:
    if problem.dimension == 1:
        return count_on_line(problem, budget)
    if tally := count_if_steerable(problem):
        return tally
    if not len(problem.walls) and not len(problem.score.coupled):
        rows = distinct_hyperplanes(np.column_stack([problem.slopes, problem.bias]))
        numbers, complete = whitney_numbers(rows, budget)
        upper = sum(numbers) if complete else 1 << len(rows)
        return Tally(sum(numbers), upper, "deletion and restriction", _found_later(problem))
    return count_by_search(problem, budget)


def _found_later(problem: Problem) -> Callable[[int], tuple[Array, Point]]:
    """Return a `find` that lists the regions only if one of them is ever asked for."""

    @cache
    def listed() -> Callable[[int], tuple[Array, Point]]:
        find = (count_on_line if problem.dimension == 1 else count_by_search)(
            problem, Budget()
        ).find
        assert find is not None
        return find

    return lambda i: listed()(i)


def _rescaled(tally: Tally, steps: list[Fraction]) -> Tally:
    def find(i: int) -> tuple[Array, Point]:
        assert tally.find is not None
        state, point = tally.find(i)
        return state, [x * step for x, step in zip(point, steps, strict=True)]

    return replace(tally, find=find)
