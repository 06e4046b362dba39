"""Which machines the study compares, the effort that each one gets, and what is measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.learning.training.settings import Settings
from softdeep.regions import Architecture

# The middle of the range that the paper searches.
SOFT_DEEP_ETA = 2.0


@dataclass(frozen=True)
class Design:
    """The sizes and the effort of a study.

    Attributes
    ----------
    groups
        Each is a data set and a number of hidden units, shared evenly among a machine's layers.
    depths, matched_depths
        The numbers of hidden layers; and those at which an RBM and a DBM are also widened to the
        sDBM's number of parameters.
    rates, l2s
        Every machine is trained once with each pair of these, and keeps the best on validation
        data. It is then trained afresh from each of `seeds` other seeds.
    """

    groups: tuple[tuple[str, int], ...]
    depths: tuple[int, ...]
    matched_depths: tuple[int, ...]
    rates: tuple[float, ...]
    l2s: tuple[float, ...]
    seeds: int
    updates: int
    ais_steps: int
    chain_sweeps: int

    @property
    def n_cells(self) -> int:
        """The number of machines in all the groups."""
        return sum(len(list(variants(self, 1, n_hidden))) for _, n_hidden in self.groups)

    def settings(self, rate: float, l2: float, eta: float) -> Settings:
        """Return the settings of one run."""
        return Settings(self.updates, 100, 1, 2, rate, l2, eta, offset_rate=0.01)


FULL = Design(
    groups=(("bars-and-stripes:3", 8), ("bars-and-stripes:3", 16), ("nltcs", 12), ("nltcs", 18)),
    depths=(2, 3, 4),
    matched_depths=(2, 3),
    rates=(0.1, 0.3),
    l2s=(1e-4, 1e-3),
    seeds=5,
    updates=8000,
    ais_steps=1000,
    chain_sweeps=2000,
)
QUICK = Design(
    groups=(("bars-and-stripes:3", 12),),
    depths=(2, 3, 4),
    matched_depths=(),
    rates=(0.1, 0.3),
    l2s=(1e-3,),
    seeds=3,
    updates=1500,
    ais_steps=200,
    chain_sweeps=500,
)


@dataclass(frozen=True)
class Variant:
    """One machine of a group.

    `matched` is the depth of the sDBM whose number of parameters it has, or None if it has the
    group's number of hidden units.
    """

    kind: str
    layers: tuple[int, ...]
    eta: float = 0.0
    matched: int | None = None

    @property
    def architecture(self) -> Architecture:
        """The layers with their links."""
        return Architecture(self.layers, self.kind)

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def family(self) -> str:
        """The kind and the regularisation, for people to read."""
        name = {"rbm": "RBM", "dbm": "DBM", "sdbm": "sDBM"}[self.kind]
        return name + ", soft-deep L2" * (self.eta > 0)

    @property
    def label(self) -> str:
        """The hidden layers, the family and any matching, for people to read."""
        size = "-".join(map(str, self.layers[1:]))
        return f"{size} {self.family}" + f" (as depth {self.matched})" * (self.matched is not None)


def _layers(n_visible: int, n_hidden: int, depth: int) -> tuple[int, ...]:
    width, spare = divmod(n_hidden, depth)
    return n_visible, *(width + (k < spare) for k in range(depth))


def _matched(kind: str, depth: int, model: Variant) -> Variant:
    """Return the machine of this kind and depth that is nearest to `model` in parameters."""
    target, below = model.architecture.n_parameters, []
    for n_hidden in count(depth):
        below.append(Variant(kind, _layers(model.layers[0], n_hidden, depth), 0.0, model.depth))
        if below[-1].architecture.n_parameters >= target:
            break
    return min(below[-2:], key=lambda variant: abs(variant.architecture.n_parameters - target))


def variants(design: Design, n_visible: int, n_hidden: int) -> Iterator[Variant]:
    """Yield the machines of one group."""
    yield Variant("rbm", (n_visible, n_hidden))
    for depth in design.depths:
        layers = _layers(n_visible, n_hidden, depth)
        yield Variant("dbm", layers)
        yield Variant("sdbm", layers)
        yield Variant("sdbm", layers, SOFT_DEEP_ETA)
    for depth in design.matched_depths:
        model = Variant("sdbm", _layers(n_visible, n_hidden, depth))
        yield _matched("rbm", 1, model)
        yield _matched("dbm", depth, model)


@dataclass(frozen=True)
class Trial:
    """One trained machine. results/study.md defines each measure."""

    test: float
    regions_on_data: int
    regions_on_segments: float
    regions_on_planes: float
    gap: float
    weight_sizes: dict[str, float]
    ais_error: float
    ais_covers: bool
    mixing_time: float
    mixing_settled: bool
    first_gradient: tuple[float, ...]
    early_gradient: tuple[float, ...]


@dataclass(frozen=True)
class Cell:
    """A variant in a group: its tuning runs as (rate, l2, validation figure), and its trials."""

    data: str
    n_hidden: int
    distinct_rows: int
    variant: Variant
    tuning: tuple[tuple[float, float, float], ...]
    trials: tuple[Trial, ...]
    cpu_seconds: float

    @property
    def chosen(self) -> tuple[float, float]:
        """The rate and the l2 that did best on validation data."""
        return max(self.tuning, key=lambda run: run[2])[:2]

    def values(self, measure: str) -> Array:
        """Return one measure of each trial."""
        return np.array([getattr(trial, measure) for trial in self.trials], dtype=np.float64)


class StudyTable(NamedTuple):
    """A table of results, as text."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Results:
    """A design, and the cells that have been run."""

    design: Design
    cells: tuple[Cell, ...]

    @property
    def groups(self) -> dict[str, list[Cell]]:
        """The cells under the title of their data set and size."""
        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            groups.setdefault(f"{cell.data}, {cell.n_hidden} hidden units", []).append(cell)
        return groups
