"""Cuts that lead to just the activation regions of a network, with proofs for the sides they drop.

The regions' patterns say which units cut a cell. For each other unit, a simplex in floats proposes
the multipliers that show that it does not. Integers confirm them, or else find better ones.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from softdeep.files import Array, format_number, report_progress
from softdeep.regions import counting
from softdeep.regions.arrays import layer_slices
from softdeep.regions.certificates import checker
from softdeep.regions.certificates.checker import Cell, Row

Point = list[Fraction]

# Without walls, the simplex starts from a cube of this radius, whose sides no proof may use.
_FAR = 1e12
# Smaller rates, multipliers and margins are taken for rounding.
_NOISE = 1e-11
_ENTRIES_AT_ONCE = 1 << 22


def network_cuts(
    network: checker.Network, widths: tuple[int, ...], patterns: Array, witnesses: dict[int, Point]
) -> Iterator[Any]:
    """Yield the cuts, depth first, and put each pattern's witness in `witnesses`.

    A unit is settled in the largest cell that it does not cut.
    """
    prover, everything = _Prover(network), np.arange(len(patterns))
    ends = {span.start: span.stop for span in layer_slices(widths)}
    # A cell, the units that bound it, the inputs of its layer's open units, and its regions.
    waiting: list[tuple[Cell, list[int], dict[int, Row], Array]] = [({}, [], {}, everything)]
    while waiting:
        cell, bounding, rows, inside = waiting.pop()
        sides = [checker.side(*cell[unit]) for unit in bounding]
        if len(cell) == network.n:
            witnesses[inside.item()] = prover.witness(sides)
            report_progress("proving cells", len(witnesses) / len(patterns))
            continue
        rows = rows or {unit: network.row(unit, cell) for unit in range(len(cell), ends[len(cell)])}
        shares = dict(zip(rows, patterns[inside[:, None], [*rows]].mean(axis=0), strict=True))
        settled = {u: (int(share), rows[u]) for u, share in shares.items() if share in (0, 1)}
        dropped = [checker.side(1 - value, row) for value, row in settled.values()]
        proofs = prover.refute(dropped, sides)
        for (unit, (value, _)), proof in zip(settled.items(), proofs, strict=True):
            terms = zip([unit, *bounding], proof, strict=True)
            yield [unit, value, [[other, format_number(y)] for other, y in terms if y]]
        cell, rows = cell | settled, {u: row for u, row in rows.items() if u not in settled}
        if not rows:
            waiting.append((cell, bounding, rows, inside))
            continue
        yield (unit := min(rows, key=lambda u: abs(shares[u] - 0.5)))
        row = rows.pop(unit)
        for value in (1, 0):
            part = inside[patterns[inside, unit] == value]
            waiting.append((cell | {unit: (value, row)}, [*bounding, unit], dict(rows), part))


class _Prover:
    """Shows that rows are not positive in a cell. Its floats see a box as [−1, 1] in each axis."""

    def __init__(self, network: checker.Network) -> None:
        self._domain = domain = network.domain
        self._walls, self._axes = list(domain.walls.values()), list(range(domain.d))
        if not self._walls:
            # Any other direction only repeats what these show.
            slopes = np.array([row[:-1] for row in network.inputs], object)
            self._axes = counting.pivot_columns(slopes).tolist() if slopes.any() else []
        self._slanted = [wall for (kind, _), wall in domain.walls.items() if kind == "diagonal"]
        self._widths = [high - low for low, high in domain.ends]
        self._centre = [*(low + high for low, high in domain.ends), 2 * domain.unit]

    def witness(self, sides: list[Row]) -> Point:
        """Return a point inside the cell with these sides."""
        point = counting.inner_point(list(map(self._seen, [*sides, *self._walls])), len(self._axes))
        assert point is not None
        placed = dict(zip(self._axes, point, strict=False))
        return [Fraction(placed.get(j, 0), point[-1]) for j in range(self._domain.d)]

    def _seen(self, row: Row) -> list[int]:
        return [*map(row.__getitem__, self._axes), row[-1]]

    def refute(self, rows: list[Row], sides: list[Row]) -> list[list[int]]:
        """Return multipliers for each row and the sides, whose sum is then nowhere positive."""
        rows, sides = list(map(self._seen, rows)), list(map(self._seen, sides))
        proofs = [[1] + [0] * len(sides) for _ in rows]
        hard = [i for i, row in enumerate(rows) if not self._domain.is_nowhere_positive(row)]
        limits, shifts = self._floats([*sides, *self._slanted])
        step = _ENTRIES_AT_ONCE // (len(self._axes) + 1) ** 2 + 1
        for batch in (hard[start : start + step] for start in range(0, len(hard), step)):
            goals, own_shifts = self._floats([rows[i] for i in batch])
            found = _dual_simplex(goals, limits, 1.0 if self._walls else _FAR)
            for i, shift, y, bound in zip(batch, own_shifts, *found, strict=True):
                guess = [1.0, *y[: len(sides)]]
                proofs[i] = self._confirmed([rows[i], *sides], guess, [shift, *shifts], bound)
        return proofs

    def _floats(self, rows: list[Row]) -> tuple[Array, list[int]]:
        """Return the rows, each divided by a power of two, and the exponents of those."""
        if self._walls:
            rows = [
                [*map(int.__mul__, r, self._widths), checker.dot(r, self._centre)] for r in rows
            ]
        shifts = [max(map(abs, row)).bit_length() for row in rows]
        floats = [[a / (1 << shift) for a in row] for row, shift in zip(rows, shifts, strict=True)]
        return np.array(floats).reshape(len(rows), len(self._axes) + 1), shifts

    def _confirmed(
        self, rows: list[Row], guess: list[float], shifts: list[int], bound: float
    ) -> list[int]:
        used = [i for i, y in enumerate(guess) if y > _NOISE]
        some = [list(rows[i]) for i in used]
        if not self._walls:
            found = counting.primitive(counting.kernel_vector([row[:-1] for row in some]))
            multipliers = list(map(abs, found))
        elif -math.inf < bound < -_NOISE and max(guess) < 1 / _NOISE:
            # The walls take up what is left of the slope, so a few digits suffice.
            one, most = math.ceil(len(used) * len(some[0]) / -bound), max(shifts[i] for i in used)
            multipliers = [round(guess[i] * one) << most - shifts[i] for i in used]
        else:
            multipliers = [0] * len(used)
        total = checker.combination(list(zip(multipliers, some, strict=True)))
        if any(multipliers) and self._domain.is_nowhere_positive(total):
            proof = dict(zip(used, multipliers, strict=True))
        else:
            proof = self._exactly(rows, used) or self._exactly(rows, list(range(len(rows))))
        if not proof:
            raise AssertionError("a cell has a region that the count does not")
        return [proof.get(i, 0) for i in range(len(rows))]

    def _exactly(self, rows: list[Row], used: list[int]) -> dict[int, int]:
        found = counting.interior_point([*(rows[i] for i in used), *self._walls], len(self._axes))
        if not isinstance(found, counting.Empty):
            return {}
        return {used[k]: y for k, y in found.multipliers.items() if k < len(used)}


@np.errstate(all="ignore")
def _dual_simplex(goals: Array, limits: Array, radius: float) -> tuple[list[Any], list[float]]:
    """Bound each goal from above, in a cube where the `limits` are positive, until that is below 0.

    Return the limits' multipliers, and the bounds. All goals pivot together, each from the corner
    of the cube that is best for it. ``edges[g, r]`` is the way that leaves place r of g's basis.
    """
    n, d = len(goals), goals.shape[1] - 1
    cube = np.column_stack([np.vstack([-np.eye(d), np.eye(d)]), np.full(2 * d, radius)])
    rows, is_down = np.vstack([limits, cube]), goals[:, :d] < 0
    basis = len(limits) + np.arange(d) + d * is_down
    edges, at = np.eye(d) * np.where(is_down, 1.0, -1.0)[:, None], np.arange(n)
    multipliers, bounds = np.zeros((n, len(rows))), np.zeros(n)
    for _ in range(10 * (d + 2)):
        y = -(edges @ goals[at, :d, None])[..., 0]
        y[y < _NOISE] = 0
        multipliers[at] = 0
        multipliers[at[:, None], basis] = y
        bounds[at] = goals[at, d] + (y * rows[basis, d]).sum(axis=1)
        point = -(rows[basis, d][:, None] @ edges)[:, 0]
        slacks = point @ rows[:, :d].T + rows[:, d]
        slacks[np.arange(len(at))[:, None], basis] = 0
        goes_on = (bounds[at] > -1e-6) & (slacks.min(axis=1) < -_NOISE)
        if not goes_on.any():
            break
        at, basis, edges, y, slacks = (a[goes_on] for a in (at, basis, edges, y, slacks))
        entering, each = slacks.argmin(axis=1), np.arange(len(at))
        rates = (edges @ rows[entering, :d, None])[..., 0]
        leaving = np.where(rates > _NOISE, (y + 1e-14) / rates, np.inf).argmin(axis=1)
        new = edges[each, leaving] / rates[each, leaving, None]
        edges -= rates[..., None] * new[:, None]
        edges[each, leaving], basis[each, leaving] = new, entering
    return multipliers[:, : len(limits)].tolist(), bounds.tolist()
