"""What `count_regions` returns."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, overload

import networkx as nx
import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.problem import Point, Problem
from softdeep.regions.counting.domains import Chart, Domain, is_finite
from softdeep.regions.counting.geometry import Tiling, interval
from softdeep.regions.counting.methods import Factor
from softdeep.regions.errors import InputError, UndecidedError
from softdeep.regions.machines.machine import Machine
from softdeep.regions.machines.quadratic import Quadratic
from softdeep.regions.scalars import shown

T = TypeVar("T")


class Lazy(Sequence[T]):
    """A sequence whose items are computed when they are asked for. It may be too long for `len`."""

    def __init__(self, size: int, item: Callable[[int], T]) -> None:
        self._size, self._item = size, item

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        return self._size > 0

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(self._size))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._item(i) for i in range(self._size)[index]]
        if not -self._size <= operator.index(index) < self._size:
            raise IndexError(f"index {shown(index)} is outside {shown(self._size)} items")
        return self._item(operator.index(index) % self._size)

    def __repr__(self) -> str:
        return f"<lazy sequence of {shown(self._size)}>"


@dataclass(frozen=True)
class Region:
    """One linear region, on which F̂(v) = slope · v + intercept.

    Attributes
    ----------
    state
        The hidden state, layer after layer; of several with this piece, the first.
    witness
        A visible point of the domain at which this piece is strictly the lowest.
    """

    state: tuple[int, ...]
    slope: tuple[Fraction, ...]
    intercept: Fraction
    witness: tuple[Fraction, ...]


@dataclass(frozen=True)
class Listing:
    """The regions, as all combinations of the regions of independent factors."""

    score: Quadratic
    scale: int
    chart: Chart
    problem: Problem
    factors: list[Factor]

    def choices(self, number: int) -> Iterator[tuple[Factor, int]]:
        """Yield each factor with the number of its own region that is part of region `number`."""
        for factor in reversed(self.factors):
            number, own = divmod(number, factor.tally.lower)
            yield factor, own

    def find(self, number: int) -> tuple[Array, Point]:
        """Return a region's state, and its witness in the chart's coordinates."""
        state, point = np.zeros(self.problem.n_units, np.uint8), list(self._centre)
        for factor, own in self.choices(number):
            assert factor.tally.find is not None
            state[factor.units], coordinates = factor.tally.find(own)
            for axis, x in zip(factor.axes.tolist(), coordinates, strict=True):
                point[axis] = x
        return state, point

    def state(self, number: int) -> Array:
        """Return a region's state."""
        return self.find(number)[0]

    def region(self, number: int) -> Region:
        """Return a region in the machine's own terms."""
        state, point = self.find(number)
        score, on = self.score, state == 1
        slope = score.visible_bias + score.slopes[on].sum(axis=0)
        linked = on[score.coupled]
        intercept = score.bias[on].sum() + score.couplings[linked][:, linked].sum() // 2
        piece = tuple(Fraction(-entry, self.scale) for entry in (*slope, intercept))
        return Region(tuple(state.tolist()), piece[:-1], piece[-1], self.chart.visible(point))

    @cached_property
    def _centre(self) -> Point:
        return [Fraction(a + b, 2) for a, b in self.chart.bounds] or [
            Fraction(0)
        ] * self.chart.dimension


@dataclass(frozen=True, eq=False, repr=False)
class RegionCount:
    """Proven bounds on the number of regions, which meet unless the count was stopped early.

    Attributes
    ----------
    method
        How the count was made, for people to read.
    weak
        On the cube and over points, the number of pieces that are lowest at some point, tied or
        not. None on other domains, when stopped early, and when millions of pieces tie.
    sample_limited
        Over points, whether most distinct rows have a region to themselves. The count then
        measures the size of the sample more than it does the machine.
    """

    lower: int
    upper: int
    machine: Machine
    domain: Domain
    method: str
    weak: int | None
    sample_limited: bool
    _found: Listing | None = field(repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # The listing holds closures, and can be huge. A copy counts again if it is asked for it.
        return RegionCount, (*(getattr(self, entry.name) for entry in fields(self)[:-1]), None)

    @cached_property
    def _listing(self) -> Listing:
        from softdeep.regions.counting.count import count_regions  # It imports this module.

        if self._found is not None:
            return self._found
        _ = self.value  # Raises, where counting again might never end.
        return count_regions(self.machine, self.domain)._listing

    @property
    def exact(self) -> bool:
        """Whether the bounds meet."""
        return self.lower == self.upper

    @property
    def value(self) -> int:
        """The exact count; raises UndecidedError if there are only bounds."""
        if not self.exact:
            raise UndecidedError(
                f"the count was stopped early, and lies between {shown(self.lower)} and "
                f"{shown(self.upper)}; give it more time to settle it"
            )
        return self.lower

    @property
    def regions(self) -> Sequence[Region]:
        """Every region, computed on demand. In one dimension they run from left to right."""
        return Lazy(self.value, self._listing.region)

    @property
    def cells(self) -> Sequence[Any]:
        """The Interval or Polygon of each region, in the coordinates of a 1-D or 2-D domain."""
        listing, count = self._listing, self.value
        if self._dimension("cells", (1, 2)) == 2:
            return Lazy(count, self._tiling.polygon)
        return Lazy(count, lambda i: interval(listing.problem, count, listing.state, i))

    @property
    def breakpoints(self) -> Sequence[Fraction]:
        """Where neighbouring regions meet, in increasing order, on a 1-D domain."""
        self._dimension("breakpoints", (1,))
        cells = self.cells
        return Lazy(self.value - 1, lambda i: cells[i].high)

    def adjacency(self) -> nx.Graph:
        """Return the graph on the regions' numbers that joins those with a common boundary.

        Touching at a corner does not count. The domain must have one or two dimensions.
        """
        in_plane = self._dimension("adjacency", (1, 2)) == 2
        graph = nx.empty_graph(self.value)
        graph.add_edges_from(self._tiling.neighbours() if in_plane else pairwise(range(self.value)))
        return graph

    @property
    def shares(self) -> Sequence[Fraction]:
        """On the cube or over points, the fraction of the points that lie in each region.

        A point where pieces tie lies in none, so the shares may add up to less than 1.
        """
        tables = self._shares("shares")

        def share(number: int) -> Fraction:
            choices = zip(reversed(tables), self._listing.choices(number), strict=True)
            return math.prod((table[own] for table, (_, own) in choices), start=Fraction(1))

        return Lazy(self.value, share)

    @property
    def effective(self) -> float:
        """On the cube or over points, exp of the entropy of the shares, scaled to add up to 1."""
        tables = self._shares("effective")
        if not self.value:
            return 0.0
        shares = [np.array(table, dtype=np.float64) for table in tables]
        return math.exp(sum(-(s / s.sum()) @ np.log(s / s.sum()) for s in shares))

    def _shares(self, name: str) -> list[Sequence[Fraction]]:
        if not is_finite(self.domain):
            raise InputError(f"{name} exists only on the cube and over points")
        return [factor.tally.shares for factor in self._listing.factors]

    def _dimension(self, name: str, allowed: tuple[int, ...]) -> int:
        dimension = 0 if is_finite(self.domain) else self._listing.chart.dimension
        if dimension not in allowed:
            raise InputError(
                f"{name} needs a domain of dimension {' or '.join(map(str, allowed))}, "
                f"and this one has {dimension}; count on a Line, a Segment or a Plane"
            )
        return dimension

    @cached_property
    def _tiling(self) -> Tiling:
        return Tiling(self._listing.problem, self.value, self._listing.state)

    def __repr__(self) -> str:
        bounds = f"{shown(self.lower)} to {shown(self.upper)}"
        answer = f"{shown(self.lower)}, exact" if self.exact else bounds
        name = self.domain if isinstance(self.domain, str) else type(self.domain).__name__
        return f"<RegionCount on {name}: {answer}>"

    def _repr_html_(self) -> str:
        from softdeep.regions.display import count_html

        return count_html(self)
