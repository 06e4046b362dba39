"""The path of a count: pose the problem in integers, split it, and count each independent part."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from softdeep.files import Array
from softdeep.regions.budget import Budget
from softdeep.regions.counting import methods
from softdeep.regions.counting.domains import Chart, Domain, Points
from softdeep.regions.counting.linear import pivot_columns
from softdeep.regions.counting.problem import PartCount, Point, Problem, Regions
from softdeep.regions.machines import Quadratic


@dataclass(frozen=True)
class Factor:
    """Some units on some coordinates, and their count. `problem` has those divided by `steps`."""

    units: Array
    axes: Array
    steps: Point
    problem: Problem
    count: PartCount

    @cached_property
    def regions(self) -> Regions:
        """Those that the method found. If it only counted them, they are listed now."""
        return self.count.regions or methods.list_regions(self.problem)


@dataclass(frozen=True)
class RegionSet:
    """The regions of a score on a domain, as all combinations of the regions of its factors."""

    chart: Chart
    problem: Problem
    factors: list[Factor]

    @classmethod
    def of(cls, score: Quadratic, domain: Domain, budget: Budget) -> "RegionSet":
        """Count an integer score on a checked domain."""
        chart = Chart.of(domain, len(score.visible_bias))
        problem = chart.problem(score)
        if isinstance(domain, Points):
            # Rows tie all parts together.
            everything = np.arange(problem.n_units), np.arange(problem.dimension)
            count = methods.count_over_rows(problem, domain.rows, budget)
            return cls(chart, problem, [Factor(*everything, [], problem, count)])
        factors = []
        # The small parts go first, so that a time limit leaves as few as possible unfinished.
        for units, axes in sorted(problem.independent_parts(), key=lambda part: len(part[0])):
            if domain == "cube":
                part = problem.select(units, axes)
                factors.append(Factor(units, axes, [], part, methods.count_on_cube(part, budget)))
                continue
            if not problem.bounds:
                # Any other direction only repeats what these show, and may as well stay at zero.
                axes = axes[pivot_columns(problem.slopes[np.ix_(units, axes)])]
            part, steps = problem.select(units, axes).balanced()
            factors.append(Factor(units, axes, steps, part, methods.count_part(part, budget)))
        return cls(chart, problem, factors)

    def choices(self, number: int) -> Iterator[tuple[Factor, int]]:
        """Yield each factor with the number of its own region that is part of region `number`."""
        for factor in reversed(self.factors):
            number, own = divmod(number, factor.count.lower)
            yield factor, own

    def state(self, i: int) -> Array:
        """Return a region's state."""
        state = np.zeros(self.problem.n_units, np.uint8)
        for factor, own in self.choices(i):
            state[factor.units] = factor.regions.state(own)
        return state

    def witness(self, i: int) -> Point:
        """Return a region's witness, in the chart's coordinates."""
        point = list(self._centre)
        for factor, own in self.choices(i):
            for k, x in enumerate(factor.regions.witness(own)):
                point[factor.axes[k]] = x * factor.steps[k] if factor.steps else x
        return point

    def share(self, i: int) -> Fraction:
        """Return the fraction of a finite domain's points that lie in a region."""
        return math.prod((f.count.shares[own] for f, own in self.choices(i)), start=Fraction(1))

    @cached_property
    def _centre(self) -> Point:
        bounds = self.chart.bounds or ((0, 0),) * self.chart.dimension
        return [Fraction(low + high, 2) for low, high in bounds]
