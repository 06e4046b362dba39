"""Counts over finitely many points. As for a machine, a point on a boundary is in no region."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from softdeep.files import Array, TooLargeError, report_progress
from softdeep.regions.arrays import binary_states, states_at
from softdeep.regions.budget import Budget, OutOfTime
from softdeep.regions.counting.methods.network.layers import Layers, as_keys, packed
from softdeep.regions.counting.methods.network.programs import cut_by_programs
from softdeep.regions.counting.methods.network.search import (
    MAX_BYTES,
    NetworkCount,
    count_cells,
    in_order_of_first,
    piece_numbers,
)
from softdeep.regions.counting.methods.network.signs import signs_at
from softdeep.regions.counting.methods.points import MAX_CUBE_DIMENSION

METHOD = "evaluating at each point"
# The search for the cells that touch points on boundaries gives up after so many steps.
MAX_STEPS_AROUND = 20_000
_ENTRIES_AT_ONCE = 1 << 19


def count_at_points(
    layers: Layers, rows: Array | None, budget: Budget, *, linear: bool
) -> NetworkCount:
    """Count the regions that hold one of these rows or, without any, a vertex of the cube."""
    visits = _Visits(layers, rows)
    try:
        visits.run(budget)
        return visits.count(budget, linear=linear)
    except (OutOfTime, TooLargeError) as error:
        if isinstance(error, TooLargeError) and not budget.limited:
            raise
    signs = visits.signs()
    cells = packed(signs[signs.all(axis=1)] > 0)
    lower = len(np.unique(layers.fingerprints(cells))) if linear else len(cells)
    upper = min(len(signs) + visits.size - visits.n_seen, 1 << layers.n_units)
    # Claiming no more than this keeps an unfinished count from passing as a finished one.
    return NetworkCount(min(lower, upper - 1), upper, METHOD)


class _Visits:
    """The distinct vectors of signs, each with its first point and its number of points."""

    def __init__(self, layers: Layers, rows: Array | None) -> None:
        self._layers, self._rows = layers, rows
        self.size, self.n_seen = 1 << layers.dimension if rows is None else len(rows), 0
        self._seen: dict[bytes, list[int]] = {}

    def run(self, budget: Budget) -> None:
        for points in self._chunks(budget):
            budget.check()
            signs = signs_at(self._layers, points)
            keys = as_keys(np.hstack([packed(signs > 0), packed(signs == 0)]))
            found = np.unique(keys, return_index=True, return_counts=True)
            for key, first, count in zip(*(array.tolist() for array in found), strict=True):
                self._seen.setdefault(key, [self.n_seen + first, 0])[1] += count
            self.n_seen += len(points)
            report_progress(METHOD, self.n_seen / self.size)
            if len(self._seen) * (4 * self._layers.n_units + 300) > MAX_BYTES:
                raise TooLargeError(f"over {len(self._seen):,} patterns are too many to hold")

    def _chunks(self, budget: Budget) -> Iterator[Array]:
        d, rows = self._layers.dimension, self._rows
        step = _ENTRIES_AT_ONCE // (d + self._layers.n_units) + 1
        if rows is None and d > MAX_CUBE_DIMENSION:
            if budget.limited:
                # No time limit is long enough, and vertices spread over the cube see the most.
                yield np.unique(np.random.default_rng(0).integers(2, size=(step, d)), axis=0)
            raise TooLargeError(
                f"the cube of {d} inputs has 2^{d} vertices; the limit is 2^{MAX_CUBE_DIMENSION}"
            )
        for start in range(0, self.size, step):
            stop = min(start + step, self.size)
            yield binary_states(d, start, stop) if rows is None else rows[start:stop]

    def signs(self) -> Array:
        n_bytes = max(1, (self._layers.n_units + 7) // 8)
        keys = np.frombuffer(b"".join(self._seen), np.uint8).reshape(-1, 2, n_bytes)
        on, zero = self._layers.unpacked(keys).astype(np.int8).transpose(1, 0, 2)
        return np.asarray(2 * on + zero - 1)

    def count(self, budget: Budget, *, linear: bool) -> NetworkCount:
        layers, signs = self._layers, self.signs()
        firsts, sizes = np.array(list(self._seen.values())).T
        cells, depths = packed(signs > 0), _clear_layers(layers, signs, budget)
        by_layer = tuple(
            len(np.unique(as_keys(packed(signs[depths > k, : span.stop] > 0))))
            for k, span in enumerate(layers.spans)
        )
        inside = depths == len(layers.spans)
        labels, weak = np.where(inside, np.arange(len(cells)), -1), None
        if linear:
            labels, weak = _linear_labels(layers, *_touching(layers, signs, inside, budget), budget)
        else:
            with suppress(TooLargeError):
                weak = len(np.unique(as_keys(_touching(layers, signs, inside, budget)[1])))
        kept = np.flatnonzero(labels >= 0)
        kept = kept[np.argsort(firsts[kept])]
        labels = in_order_of_first(labels[kept])
        leaders = kept[np.unique(labels, return_index=True)[1]]
        at, n = firsts[leaders], len(leaders)
        if linear and not inside[leaders].all():
            cells[leaders] = [next(_around(layers, signs[i], any_one=True))[0] for i in leaders]
        return NetworkCount(
            *(n, n, METHOD, by_layer, cells[leaders], np.arange(n)),
            witnesses=states_at(layers.dimension, at) if self._rows is None else self._rows[at],
            shares=[Fraction(int(k), self.size) for k in np.bincount(labels, sizes[kept])],
            weak=weak,
        )


def _clear_layers(layers: Layers, signs: Array, budget: Budget) -> Array:
    """Return in how many layers, from the first, no unit changes its sign at each point."""
    depths = np.full(len(signs), len(layers.spans))
    for i in np.flatnonzero(~signs.all(axis=1)).tolist():
        budget.check()
        pattern, tied = (signs[i] > 0).astype(np.uint8), np.flatnonzero(signs[i] == 0).tolist()
        changing = (layers.layer_of[unit] for unit in tied if any(layers.row(pattern, unit)))
        depths[i] = next(changing, depths[i])
    return depths


def _around(layers: Layers, signs: Array, *, any_one: bool = False) -> Iterator[Array]:
    """Yield the cells that touch a point, some at a time."""
    steps = cut_by_programs(layers, np.zeros(layers.n_units, np.uint8), signs=signs)
    return (step.cells for step in steps if len(step.cells) or not any_one)


def _touching(layers: Layers, signs: Array, inside: Array, budget: Budget) -> tuple[Array, Array]:
    """Return pairs of a vector of signs, by its number, and a cell that touches its points."""
    owners, cells = [np.flatnonzero(inside)], [packed(signs[inside] > 0)]
    for i in np.flatnonzero(~inside).tolist():
        for some in _around(layers, signs[i]):
            budget.check()
            owners.append(np.full(len(some), i))
            cells.append(some)
            if len(cells) > MAX_STEPS_AROUND:
                raise TooLargeError("too many activation regions meet at these points")
    return np.concatenate(owners), np.concatenate(cells)


def _linear_labels(
    layers: Layers, owners: Array, cells: Array, budget: Budget
) -> tuple[Array, int]:
    """Return the linear region of each vector of signs, or −1, and how many regions they touch."""
    regions = piece_numbers(layers, cells, budget)
    if len(np.unique(regions)) < len(np.unique(as_keys(cells))):
        # Cells with one piece may be joined anywhere in the space, or nowhere.
        try:
            whole = count_cells(layers.reduced(), budget, linear=True)
        except TooLargeError as error:
            raise TooLargeError(
                "only a count on the whole space tells whether two points with one affine "
                f"function lie in one linear region, and {error.cause}"
            ) from None
        if whole.cells is None or whole.labels is None:
            raise OutOfTime
        known = dict(zip(as_keys(whole.cells).tolist(), whole.labels.tolist(), strict=True))
        regions = np.array([known[key] for key in as_keys(cells).tolist()])
    least, greatest = np.full(owners.max() + 1, regions.max()), np.full(owners.max() + 1, -1)
    np.minimum.at(least, owners, regions)
    np.maximum.at(greatest, owners, regions)
    return np.where(least == greatest, least, -1), len(np.unique(regions))
