"""A machine as a picture sees it: a function of one or two coordinates."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from softdeep import regions
from softdeep.files import Array, Exact, InputError, Numbers, TooLargeError, remedy, shown, to_exact
from softdeep.regions import FreeEnergyBounds, Machine
from softdeep.regions.arrays import checked_rows, layer_slices, to_floats
from softdeep.regions.counting import Chart, Domain, check_domain
from softdeep.regions.energies import Enumeration
from softdeep.regions.machines import Quadratic, check_machine, in_floats

ESTIMATE_INSTEAD = remedy("{} draws the regions that a search finds", ("estimate", True))
# These need hundreds of coupled units, and even making them exact would take seconds.
_MAX_COUPLINGS = 200_000


@dataclass(frozen=True)
class Section:
    """A machine whose visible units are the coordinates x of a picture.

    On a slice, the original's energy at v = frame[0] + x @ frame[1:] is this machine's energy at x
    plus `offset`, exactly unless it is `rounded`. Otherwise this is the original, and there is no
    frame. A box that fixes some units is a slice along the `free` ones.
    """

    machine: Machine
    offset: Exact = 0
    frame: Array | None = None
    rounded: bool = False
    free: tuple[int, ...] = ()

    @classmethod
    def of(cls, machine: Machine, domain: Domain, *, rounded: bool = False) -> "Section":
        """Restrict `machine` to `domain` if that is a slice; refuse over two dimensions.

        A `rounded` section is made in floats, and may have any number of hidden units.
        """
        check_machine(machine)
        check_domain(domain, machine.n_visible)
        chart = _flat_chart(domain, machine.n_visible, "visible units")
        machine = in_floats(machine, "float64") if rounded else machine
        if chart.frame is None:
            return cls(machine, rounded=rounded)
        coupling = sum(np.count_nonzero(w) for (_, l), w in machine.weights.items() if l)
        if coupling > _MAX_COUPLINGS and not rounded:
            raise TooLargeError(
                f"{coupling:,} weights join the hidden units, far too many to count on any slice",
                ESTIMATE_INSTEAD,
            )
        score = Quadratic.of(machine)
        score, scale = (score, 1) if rounded else score.in_integers()
        score, constant, factor = chart.restrict(score)
        unit = 1 if rounded else Fraction(1, scale * factor)
        spans = dict(enumerate(layer_slices(machine.layers[1:]), start=1))
        seen = {(k, 0): score.slopes[spans[k]] * unit for k, l in machine.weights if l == 0}
        biases = [score.visible_bias * unit, *(score.bias[span] * unit for span in spans.values())]
        restricted = Machine(map(len, biases), {**machine.weights, **seen}, biases)
        return cls(restricted, -constant * unit, chart.frame, rounded, _free(domain, chart))

    @classmethod
    def blank(cls, n_inputs: int, domain: Domain) -> "Section":
        """Return the coordinates alone, for the picture of a network."""
        check_domain(domain, n_inputs, "network's input")
        chart = _flat_chart(domain, n_inputs, "inputs")
        return cls(Machine((chart.dimension,)), frame=chart.frame, free=_free(domain, chart))

    @property
    def dimension(self) -> int:
        """The number of coordinates."""
        return self.machine.n_visible

    @property
    def axis_names(self) -> tuple[str, ...]:
        """The coordinates' names in TeX."""
        if self.free:
            return tuple(f"v_{{{axis + 1}}}" for axis in self.free)
        if self.frame is None:
            return ("v",) if self.dimension == 1 else ("v_1", "v_2")
        return ("t",) if self.dimension == 1 else ("s", "t")

    @cached_property
    def terms_per_point(self) -> int:
        """About how many terms F takes at one point, which sets how finely to sample it."""
        parts = Enumeration(Quadratic.of(self.machine), 1, "summing over states").parts
        return 1 + sum((len(part.summed) + 1) << len(part.listed) for part in parts)

    def free_energy(self, x: Array, temperature: Exact = 1) -> Array:
        """Return −T ln Σ exp(−E/T) at each row of `x`. It tends to F̂ as T falls."""
        return self.restored(regions.free_energy(self.at(temperature), x), temperature)

    def hard_min(self, x: Array) -> Array:
        """Return F̂ at each row of `x`."""
        return self.restored(regions.hard_min_free_energy(self.machine, x), 1)

    def bounds(self, x: Array, temperature: Exact = 1) -> tuple[Array, Array]:
        """Return Theorem 2's lower bound, and F, at each row of `x`."""
        found: FreeEnergyBounds = regions.free_energy_bounds(self.at(temperature), x, restarts=0)
        lower, free = found.lower_bound, found.free_energy
        return self.restored(lower, temperature), self.restored(free, temperature)

    def project(self, points: Numbers) -> Array:
        """Return the coordinates of the point of the section that is nearest to each row."""
        width = self.dimension if self.frame is None else self.frame.shape[1]
        rows = to_floats(checked_rows(points, "points"))
        if rows.ndim != 2 or rows.shape[1] != width:
            raise InputError(f"points must have shape (count, {width}), got {rows.shape}")
        if self.frame is None:
            return rows
        frame = to_floats(self.frame)
        return np.asarray((rows - frame[0]) @ np.linalg.pinv(frame[1:]))

    def at(self, temperature: Exact) -> Machine:
        """Return the machine with its energy divided by a temperature."""
        return self.machine if temperature == 1 else self.machine.scale(1 / Fraction(temperature))

    def restored(self, energies: Array, temperature: Exact) -> Array:
        """Return energies of the machine `at` a temperature on the original's scale."""
        factor, offset = floats([temperature, self.offset])
        return np.asarray(factor * energies + offset)


def _flat_chart(domain: Domain, size: int, units: str) -> Chart:
    chart = Chart.of(domain, size)
    if chart.dimension > 2:
        raise InputError(
            f"a plot needs one or two {units}, got {chart.dimension}",
            "give a line, a segment or a plane as the domain",
        )
    return chart


def _free(domain: Domain, chart: Chart) -> tuple[int, ...]:
    if chart.frame is None or not isinstance(domain, regions.Box):
        return ()
    return tuple(np.nonzero(chart.frame[1:])[1].tolist())


def checked_temperature(temperature: Numbers) -> Exact:
    """Return a temperature as an exact number, or refuse it."""
    value = to_exact(temperature, "temperature")
    if not Fraction(1, 10**100) <= value <= 10**100:
        raise InputError(f"temperature must lie between 1e-100 and 1e100, got {shown(temperature)}")
    return value


def floats(numbers: object) -> Array:
    """Return nested exact numbers as an array of floats."""
    return to_floats(np.array(numbers, dtype=object))
