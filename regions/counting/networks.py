"""The regions of a ReLU network on a domain, and what can be read from them."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from softdeep.files import Array
from softdeep.regions.budget import Budget
from softdeep.regions.counting import methods
from softdeep.regions.counting.domains import Chart, Domain, Points, is_finite
from softdeep.regions.counting.geometry import Interval, Polygon, interval_inside, polygon_inside
from softdeep.regions.counting.methods import Layers, NetworkCount
from softdeep.regions.counting.problem import Point
from softdeep.regions.machines import ReluNetwork


@dataclass(frozen=True)
class NetworkRegions:
    """A count with its network. A region is one cell or, if it is a linear one, several."""

    layers: Layers
    count: NetworkCount
    linear: bool

    @classmethod
    def of(
        cls, network: ReluNetwork, domain: Domain, budget: Budget, *, linear: bool
    ) -> "NetworkRegions":
        """Count on a checked domain."""
        chart = Chart.of(domain, network.n_inputs)
        if not is_finite(domain):
            return cls.on(network, chart, budget, linear=linear)
        layers, rows = Layers(network, chart), domain.rows if isinstance(domain, Points) else None
        return cls(layers, methods.count_at_points(layers, rows, budget, linear=linear), linear)

    @classmethod
    def on(
        cls, network: ReluNetwork, chart: Chart, budget: Budget, *, linear: bool
    ) -> "NetworkRegions":
        """Count in the open set that a chart covers."""
        layers = Layers(network, chart).reduced()
        return cls(layers, methods.count_cells(layers, budget, linear=linear), linear)

    @property
    def chart(self) -> Chart:
        """The domain's coordinates."""
        return self.layers.chart

    def patterns(self, cells: Any = slice(None)) -> Array:
        """Return the patterns of some cells, by the numbers that the search gave them."""
        assert self.count.cells is not None
        return self.layers.unpacked(self.count.cells[cells])

    @cached_property
    def labels(self) -> Array:
        """Each cell's region. In one dimension, the regions run from left to right."""
        labels = self.count.labels
        assert labels is not None
        if self.chart.dimension > 1 or self.count.witnesses is not None:
            return labels
        lows = {label: self._interval(cell).low for cell, label in enumerate(labels.tolist())}
        return np.argsort(sorted(range(len(lows)), key=lows.__getitem__))[labels]

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        order = np.argsort(self.labels, kind="stable")
        return order, np.searchsorted(self.labels[order], np.arange(self.count.lower + 1))

    def members(self, i: int) -> list[int]:
        """Return a region's cells."""
        order, starts = self._members
        cells: list[int] = order[starts[i] : starts[i + 1]].tolist()
        return cells

    def state(self, i: int) -> Array:
        """Return the pattern of a region's first cell."""
        return self.patterns(self.members(i)[0])

    def witness(self, i: int) -> Point:
        """Return a point inside a region, in the chart's coordinates."""
        if self.count.witnesses is not None:
            return list(map(Fraction, self.count.witnesses[i].tolist()))
        layers = self.layers
        rows = [*layers.walls.tolist(), *layers.sides(self.state(i)).tolist()]
        point = methods.inner_point(rows, layers.dimension)
        assert point is not None
        placed = dict(zip(layers.axes.tolist(), point, strict=False))
        return [Fraction(placed.get(j, 0), point[-1]) for j in range(self.chart.dimension)]

    def share(self, i: int) -> Fraction:
        """Return the fraction of a finite domain's points that lie in a region."""
        return self.count.shares[i]

    @cached_property
    def _on_inputs(self) -> Layers:
        return Layers(self.layers.network, Chart(self.layers.network.n_inputs))

    def piece(self, i: int) -> list[tuple[Fraction, ...]]:
        """Return each output's slopes and then its intercept, as a function of the inputs."""
        rows, scale = self._on_inputs.piece(self.state(i)), self._on_inputs.exact[-1].scale
        return [tuple(Fraction(entry, scale) for entry in row) for row in rows.tolist()]

    def shape(self, i: int) -> Interval | Polygon | tuple[Polygon, ...]:
        """Return a region in one or two dimensions. A linear one need not be convex."""
        if self.chart.dimension == 1:
            return self.interval(i)
        polygons = tuple(polygon_inside(self._sides(c), self.chart.walls) for c in self.members(i))
        return polygons if self.linear else polygons[0]

    def interval(self, i: int) -> Interval:
        """Return a region in one dimension."""
        parts = list(map(self._interval, self.members(i)))
        return Interval(min(part.low for part in parts), max(part.high for part in parts))

    def _interval(self, cell: int) -> Interval:
        return interval_inside([*self._sides(cell), *self.chart.walls.tolist()])

    def _sides(self, cell: int) -> list[list[int]]:
        sides = self.layers.sides(self.patterns(cell))
        whole = np.zeros((len(sides), self.chart.dimension + 1), object)
        whole[:, [*self.layers.axes.tolist(), -1]] = sides
        rows: list[list[int]] = whole.tolist()
        return rows

    @cached_property
    def pairs(self) -> Array:
        """The cells that share a facet. If the count did not need them, they are found now."""
        return methods.neighbours(self.layers) if self.count.pairs is None else self.count.pairs

    def neighbours(self) -> list[list[int]]:
        """Return the pairs of regions that share a facet."""
        return [[a, b] for a, b in self.labels[self.pairs].tolist() if a != b]
