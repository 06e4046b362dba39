"""The part of a domain that a plot shows, and the exact regions in it."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from softdeep import regions
from softdeep.regions import Box, InputError, Machine, RegionCount, TooLargeError
from softdeep.regions.arrays import Array, to_floats
from softdeep.regions.machines.machine import check_machine
from softdeep.regions.scalars import shown

MAX_REGIONS = 20_000


@dataclass(frozen=True)
class Window:
    """A row (low, high) for each visible unit, and the count inside those limits."""

    limits: Array
    count: RegionCount

    @classmethod
    def of(cls, machine: Machine, domain: str | Box) -> "Window":
        """Return the box itself or, for ``"space"``, a box that meets every region."""
        check_machine(machine)
        if machine.n_visible > 2:
            raise InputError(f"a plot needs one or two visible units, got {machine.n_visible}")
        if not isinstance(domain, Box) and domain not in ("space", "box"):
            raise InputError(f"a plot's domain is 'space', 'box' or a Box, got {shown(domain)}")
        count = regions.count_regions(machine, domain)
        if count.value > MAX_REGIONS:
            raise TooLargeError(
                f"a plot shows up to {MAX_REGIONS:,} regions, and there are {count.value:,}; "
                "choose a smaller Box as the domain"
            )
        if domain == "space":
            domain = _around_everything(count, machine.n_visible)
            count = regions.count_regions(machine, domain)
        box = domain if isinstance(domain, Box) else Box(0, 1)
        limits = floats(list(zip(box.low, box.high, strict=True)))
        return cls(np.broadcast_to(limits, (machine.n_visible, 2)), count)

    def knots(self) -> Array:
        """Return the ends of a 1-D window, with the breakpoints between them."""
        return np.insert(self.limits[0], 1, floats(list(self.count.breakpoints)))

    def polygons(self) -> list[Array]:
        """Return the corners of each region of a 2-D window."""
        return [floats(cell.vertices) for cell in self.count.cells]


def floats(numbers: object) -> Array:
    """Return nested exact numbers as an array of floats."""
    return to_floats(np.array(numbers, dtype=object))


def _around_everything(count: RegionCount, dimension: int) -> Box:
    marks: list[tuple[Fraction, ...]]
    if dimension == 1:
        marks = [(v,) for v in count.breakpoints]
    else:
        marks = [vertex for cell in count.cells for vertex in cell.vertices]
    # Every region reaches a corner, unless there are none at all.
    spread = np.array(marks or [region.witness for region in count.regions], dtype=object)
    low, high = spread.min(axis=0), spread.max(axis=0)
    margin = [extent / min(count.value, 8) * Fraction(6, 5) or 1 for extent in high - low]
    return Box(low - margin, high + margin)
