"""All that a user has chosen, as one immutable value, and the edits that make a new machine."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from softdeep import regions
from softdeep.files import Array, Exact, Numbers, Seed, TooLargeError, shown
from softdeep.learning import Dataset
from softdeep.regions import Architecture, Box, Line, Machine, Plane, Points
from softdeep.regions.arrays import to_floats
from softdeep.regions.counting import Domain, check_domain
from softdeep.regions.display import KIND_NAMES
from softdeep.regions.machines import check_machine, checked_layers

MAX_DRAWN_WEIGHTS = 5_000_000
MAX_DRAWN_LAYERS = 40
# Larger machines are drawn in floats, which are far quicker to edit and to store.
_EXACT_UP_TO = 5_000

Unit = tuple[int, int]
# A unit's bias, or its link to a unit of a lower layer.
Parameter = tuple[Unit, Unit | None]


@dataclass(frozen=True, eq=False)
class PageState:
    """What the page shows.

    Attributes
    ----------
    weights
        A machine with every weight. `kind` hides some, so switching back loses none.
    domain
        ``"space"``, ``"box"``, ``"cube"``, ``"slice"`` or ``"data"``.
    slice
        What the picture shows of a machine with over two visible units.
    view
        The part that is in view; None until it has been fitted, to all regions if `fit_all`.
    """

    weights: Machine
    kind: str
    temperature: Exact = 1
    domain: str = "space"
    data: Points | None = None
    slice: Line | Plane | None = None
    gap: bool = False
    compare: bool = False
    view: Box | None = None
    fit_all: bool = False

    @classmethod
    def of(cls, machine: Machine | None = None, data: Numbers = None) -> "PageState":
        """Return the settings to open with."""
        points = None if data is None else Points(data.train if isinstance(data, Dataset) else data)
        if machine is None:
            machine = drawn((2 if points is None else points.rows.shape[1], 3, 3), seed=0)
        check_machine(machine)
        if points is not None:
            check_domain(points, machine.n_visible)
        return cls(machine, machine.architecture.kind, data=points)

    @property
    def machine(self) -> Machine:
        """The machine of the chosen kind."""
        return as_kind(self.weights, self.kind)

    @property
    def kinds(self) -> list[str]:
        """The kinds that have a picture."""
        return list(KIND_NAMES) if self.compare else [self.kind]

    @property
    def dimension(self) -> int:
        """The number of the picture's coordinates."""
        return self.weights.n_visible if self.slice is None else len(self.slice.through) - 1

    @property
    def points(self) -> Points | None:
        """The data, if its rows fit the machine."""
        fits = self.data is not None and self.data.rows.shape[1] == self.weights.n_visible
        return self.data if fits else None

    @property
    def counted_on(self) -> Domain:
        """The domain of the count."""
        named: dict[str, Domain | None] = {"slice": self.slice, "data": self.points}
        return named.get(self.domain, self.domain) or "space"

    @property
    def subject(self) -> tuple[object, ...]:
        """What the counts and the regions depend on."""
        return self.weights, self.kinds, self.counted_on, self.slice

    def refitted(self, *, fit_all: bool = False) -> "PageState":
        """Return the settings with the view left to be fitted."""
        return replace(self, view=None, fit_all=fit_all)


def is_linked(kind: str, k: int, l: int) -> bool:
    """Return whether a kind of machine has weights from layer k down to layer l."""
    return l < k and {"rbm": l == 0, "dbm": l == k - 1, "sdbm": True}[kind]


@lru_cache(maxsize=6)
def _kept_blocks(machine: Machine, kind: str, dtype: object) -> Machine:
    hidden = {pair: None for pair in machine.weights if not is_linked(kind, *pair)}
    if kind != "rbm" or len(machine.layers) <= 2:
        return machine.replace(weights=hidden) if hidden else machine
    block = np.vstack([machine.weights[k, 0] for k in range(1, len(machine.layers))])
    return regions.rbm(block, machine.biases[0], np.concatenate(machine.biases[1:]))


def as_kind(machine: Machine, kind: str) -> Machine:
    """Return `machine` without the links that `kind` lacks; an RBM's layers become one."""
    # An exact machine can equal a float one, and must not be served in its place.
    return _kept_blocks(machine, kind, machine.biases[0].dtype)


def value_of(machine: Machine, parameter: Parameter) -> Exact | float:
    """Return one bias or weight."""
    (k, i), other = parameter
    value: Exact | float = (
        machine.biases[k].item(i)
        if other is None
        else machine.weights[k, other[0]].item(i, other[1])
    )
    return value


def with_value(machine: Machine, parameter: Parameter, value: Exact) -> Machine:
    """Return the machine with one bias or weight changed. A float machine stays one."""
    (k, i), other = parameter
    array = (machine.biases[k] if other is None else machine.weights[k, other[0]]).copy()
    if not machine.exact and max(value, -value) > int(np.finfo(array.dtype).max):
        raise TooLargeError(f"{shown(value)} is too large for this machine's {array.dtype}")
    array[i if other is None else (i, other[1])] = value
    if other is None:
        return machine.replace(biases={k: array})
    return machine.replace(weights={(k, other[0]): array})


def drawn(layers: tuple[int, ...], seed: Seed) -> Machine:
    """Return a random sDBM; a small one has hundredths from −3 to 3, which are exact as shown."""
    sizes = checked_layers(layers)
    n_weights = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    if n_weights > MAX_DRAWN_WEIGHTS or len(sizes) > MAX_DRAWN_LAYERS:
        raise TooLargeError(
            f"the explorer draws up to {MAX_DRAWN_WEIGHTS:,} weights in {MAX_DRAWN_LAYERS} layers",
            "open a larger machine as a file",
        )
    shape = Architecture(sizes, "sdbm")
    if n_weights > _EXACT_UP_TO:
        return regions.random_machine(shape, rng=seed)
    return regions.random_machine(shape, scale=300, integers=True, rng=seed).scale("1/100")


def resized(machine: Machine, layers: tuple[int, ...], seed: int) -> Machine:
    """Return a machine of these sizes, in which the units that stay keep their parameters."""
    # With the old machine's own seed, new units would repeat its numbers.
    fresh = drawn(layers, np.random.SeedSequence([seed, *layers]))
    if not (machine.exact and fresh.exact):
        machine, fresh = _in_floats(machine), _in_floats(fresh)

    def overlaid(new: Array, old: Array) -> Array:
        common, result = tuple(map(slice, map(min, new.shape, old.shape))), new.copy()
        result[common] = old[common]
        return result

    depth = len(machine.layers)
    weights = {p: overlaid(w, machine.weights[p]) for p, w in fresh.weights.items() if p[0] < depth}
    biases = dict(enumerate(map(overlaid, fresh.biases, machine.biases)))
    return fresh.replace(weights=weights, biases=biases)


def _in_floats(machine: Machine) -> Machine:
    weights = {pair: to_floats(block) for pair, block in machine.weights.items()}
    return Machine(machine.layers, weights, map(to_floats, machine.biases))
