"""Cutting by linear programs. It takes any dimension, and needs no compiler for a small network."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import to_integers
from softdeep.regions.counting.linear import (
    Empty,
    dot,
    interior_point,
    kernel_vector,
    pivot_columns,
    primitive,
)
from softdeep.regions.counting.methods.network.layers import Layers, Step, packed

# In fewer dimensions, the simplex in integers is as quick as a call to the one in floats.
_FLOATS_FROM = 5
_FLOAT_BITS = 900
_UNITS_A_STEP = 64


def inner_point(rows: list[list[int]], dimension: int) -> list[int] | None:
    """Return a point as `interior_point` does, or None if there is none. No slope may be zero."""
    if 0 < len(rows) < dimension:
        axes = [*pivot_columns(np.array(rows, dtype=object)[:, :-1]).tolist(), dimension]
        few = inner_point([[row[j] for j in axes] for row in rows], len(axes) - 1)
        placed = dict(zip(axes, few or (), strict=False))
        return few and [placed.get(j, 0) for j in range(dimension + 1)]
    if rows and dimension >= _FLOATS_FROM:
        settled, point = _by_floats(rows)
        if settled:
            return point
    found = interior_point(rows, dimension)
    return None if isinstance(found, Empty) else found


def _by_floats(rows: list[list[int]]) -> tuple[bool, list[int] | None]:
    """Return whether the simplex in floats led to a proof, and the point if there is one."""
    from softdeep.regions.counting.methods.network.programs_kernel import propose

    if max(max(max(row), -min(row)) for row in rows).bit_length() > _FLOAT_BITS:
        return False, None
    is_empty, guess, support = propose(np.array(rows, dtype=np.float64))
    if is_empty:
        return True, None
    if guess is not None:
        point: list[int] = to_integers(np.append(guess, 1.0))[0].tolist()
        return all(dot(row, point) > 0 for row in rows), point
    # Slopes that are dependent by the network's structure leave no square system to enclose.
    y = kernel_vector([rows[i][:-1] for i in support]) if support else [0]
    y = y if max(y) > 0 else [-entry for entry in y]
    return max(y) > 0 <= min(y) and dot(y, [rows[i][-1] for i in support]) <= 0, None


class _Branch(NamedTuple):
    """A cell of the units before `unit`, the rows that cut it out, and a point inside."""

    unit: int
    pattern: Array
    cuts: list[list[int]]
    point: list[int]


def cut_by_programs(
    layers: Layers, first: Array, *, facets: bool = False, signs: Array | None = None
) -> Iterator[Step]:
    """Search depth first, beginning with each unit's value in `first`; pause at every cell.

    With the `signs` of the units' inputs at some point, find only the cells that touch it.
    """
    walls, d = layers.walls.tolist(), layers.dimension
    start = inner_point(walls, d)
    assert start is not None
    stack = [_Branch(0, np.zeros(layers.n_units, np.uint8), [], start)]
    by_layer, n_bytes = [0] * len(layers.spans), len(packed(stack[0].pattern))
    while stack:
        cells, zeros = [], []
        for _ in range(_UNITS_A_STEP):
            branch = stack.pop()
            if branch.unit == layers.n_units:
                cells.append(packed(branch.pattern))
                zeros = list(_facets(layers, branch, walls)) if facets else []
                break
            if signs is not None and signs[branch.unit]:
                children = [_child(branch, signs[branch.unit] > 0, [], branch.point)]
            else:
                children = _children(branch, layers.row(branch.pattern, branch.unit), walls)
            stack += children if first[branch.unit] == 0 else children[::-1]
            layer = layers.layer_of[branch.unit]
            by_layer[layer] += len(children) * (branch.unit + 1 == layers.spans[layer].stop)
        yield Step(
            np.array(cells, np.uint8).reshape(-1, n_bytes),
            np.zeros(len(zeros), np.int64),
            np.array(zeros, np.uint8).reshape(-1, n_bytes),
            [(branch.unit, len(branch.cuts)) for branch in stack],
            by_layer,
        )


def _children(branch: _Branch, row: list[int], walls: list[list[int]]) -> list[_Branch]:
    """Return the sides of the next unit's `row` that exist, first that where it is on."""
    if not any(row[:-1]):
        return [_child(branch, row[-1] > 0, [], branch.point)]
    row, sides = primitive(row), []
    for on, side in (True, row), (False, [-entry for entry in row]):
        if dot(side, branch.point) > 0:
            sides.append((on, side, branch.point))
        elif point := inner_point([*walls, *branch.cuts, side], len(row) - 1):
            sides.append((on, side, point))
    return [_child(branch, on, [side] * (len(sides) - 1), point) for on, side, point in sides]


def _child(branch: _Branch, on: bool, cuts: list[list[int]], point: list[int]) -> _Branch:
    pattern = branch.pattern.copy()
    pattern[branch.unit] = on
    return _Branch(branch.unit + 1, pattern, branch.cuts + cuts, point)


def _facets(layers: Layers, cell: _Branch, walls: list[list[int]]) -> Iterator[Array]:
    """Yield the units that are zero on each facet. A cut is one if the cell grows without it."""
    rows = [primitive(layers.row(cell.pattern, unit)) for unit in range(layers.n_units)]
    for cut in cell.cuts:
        opposite, others = [-entry for entry in cut], [c for c in cell.cuts if c is not cut]
        if inner_point([*walls, *others, opposite], layers.dimension):
            yield packed(np.array([row in (cut, opposite) or not any(row) for row in rows]))
