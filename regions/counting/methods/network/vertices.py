"""Cutting by vertices: the kernel's memory, and exact answers for the signs that it doubts."""

from collections.abc import Iterator

import numpy as np

from softdeep.files import Array, approximately
from softdeep.regions.arrays import quotients, to_flint
from softdeep.regions.counting.linear import dot
from softdeep.regions.counting.methods.network import vertices_kernel as kernel
from softdeep.regions.counting.methods.network.layers import Layers, Step, normal
from softdeep.regions.counting.methods.network.vertices_kernel import (
    ANSWERED,
    DEPTH,
    EPS,
    FIRST_UNIT,
    N_CELLS,
    N_FACETS,
    N_FRAMES,
    N_LINES,
    NEXT,
    RAY,
    SIZE,
    START,
    TINY,
    UNKNOWN,
    Found,
    Network,
    Path,
    Pool,
)

# Some tens of milliseconds.
_EFFORT = 2_000_000
_CELLS_A_STEP = 4096
_DOUBTS_A_STEP = 8
_FIRST_POOL = 256


def cut_by_vertices(layers: Layers, first: Array, *, facets: bool = False) -> Iterator[Step]:
    """Search depth first, beginning with each unit's value in `first`; pause at the first cell."""
    net = _network(layers)
    pool, path = _whole_space(net, first)
    n_words, n_bytes = len(path.cuts), (layers.n_units + 7) // 8
    room = facets * (4 * _CELLS_A_STEP + layers.n_units)
    cells, zeros = (np.zeros((size, n_words), np.uint64) for size in (_CELLS_A_STEP, room))
    found = Found(cells[:1], np.zeros(room, np.int64), zeros, np.zeros(len(net.layers), np.int64))

    def in_bytes(words: Array) -> Array:
        return words.astype("<u8").view(np.uint8)[:, FIRST_UNIT // 8 :][:, :n_bytes].copy()

    status, at = kernel.PAUSED, path.at
    while status != kernel.DONE:
        for _ in range(_DOUBTS_A_STEP):
            status = kernel.advance(net, pool, path, found, _EFFORT)
            if status == kernel.IN_DOUBT:
                _answer(layers, pool, path)
            elif status == kernel.FULL:
                pool = Pool(*(np.concatenate([array, array]) for array in pool))
            else:
                break
        # A frame names the constraint that made it, and goes on at the one after.
        frames = [(frame[NEXT] + 1, frame[DEPTH]) for frame in path.frames[: at[N_FRAMES]].tolist()]
        branches = [*frames, (int(at[NEXT]), int(at[DEPTH]))] * (status != kernel.DONE)
        yield Step(
            in_bytes(cells[: at[N_CELLS]]),
            found.owners[: at[N_FACETS]].copy(),
            in_bytes(zeros[: at[N_FACETS]]),
            [(max(c - FIRST_UNIT, 0), depth) for c, depth in branches],
            found.by_layer.tolist(),
        )
        found = found._replace(cells=cells) if at[N_CELLS] else found
        at[N_CELLS] = at[N_FACETS] = 0


def _network(layers: Layers) -> Network:
    direct = np.zeros((layers.dimension + 1, FIRST_UNIT + layers.n_units))
    direct[-1, 0] = 1
    direct[:, 1 : 1 + len(layers.walls)] = normal(approximately(layers.walls), layers.walls).T
    table, weights, offset, sizes = [], [], 0, layers.network.layers[1:]
    for k, (span, layer) in enumerate(zip(layers.spans, layers.rounded, strict=False)):
        direct[:, FIRST_UNIT:][:, span] = layer.direct.T
        lowest = min(layer.blocks, default=k)
        ends = span.start, span.stop, layers.spans[lowest].start
        table.append([*(FIRST_UNIT + end for end in ends), offset])
        for l in range(lowest, k):
            weights.append(layer.blocks.get(l, np.zeros((sizes[k], sizes[l]))).T.ravel())
            offset += len(weights[-1])
    return Network(
        direct,
        np.concatenate([np.zeros(0), *weights]),
        np.array(table, np.int64),
        np.array([0] * FIRST_UNIT + layers.layer_of, np.int64),
        len(layers.walls),
        layers.rounded_slope,
        (layers.n_units + layers.dimension + 8) * EPS,
    )


def _whole_space(net: Network, first: Array) -> tuple[Pool, Path]:
    """Return the cone w ≥ 0, which a line along each axis and the origin span."""
    size, end = net.direct.shape
    n_words, room = (end + 63) // 64, _FIRST_POOL + size
    points, zeros = np.eye(room, size), np.zeros((room, n_words), np.uint64)
    axes, cuts = np.arange(room), np.zeros(n_words, np.uint64)
    axes[size - 1], zeros[: size - 1, 0], cuts[0] = RAY, 1, 1
    values, bounds = np.zeros((2, room))
    pool = Pool(points, 0 * points, axes, zeros, values, bounds, np.zeros(room, np.int64))
    at = np.zeros(N_FACETS + 1, np.int64)
    at[[NEXT, SIZE, N_LINES]] = 1 if net.n_walls else FIRST_UNIT, size, size - 1
    frames, on = np.zeros((end, DEPTH + 1), np.int64), np.ones(end, np.uint8)
    # The walls and the first layer have no other terms than the direct ones.
    rows, radii = net.direct.copy(), 2 * net.gamma * abs(net.direct) + TINY
    sides = np.concatenate([np.ones(FIRST_UNIT), first]).astype(np.uint8)
    system, columns = np.zeros((2, size, size)), np.zeros(size, np.int64)
    return pool, Path(at, frames, on, cuts, rows, radii, sides, cuts.copy(), system, columns)


def _answer(layers: Layers, pool: Pool, path: Path) -> None:
    """Find the generators whose sign is in doubt in integers, and renew their floats as well."""
    c, d, pattern = int(path.at[NEXT]), layers.dimension, path.on[FIRST_UNIT:]
    cell = range(path.at[START], path.at[START] + path.at[SIZE])

    def row_of(c: int) -> list[int]:
        if c >= FIRST_UNIT:
            return layers.row(pattern, c - FIRST_UNIT)
        return layers.walls[c - 1].tolist() if c else [0] * d + [1]

    row, cuts = row_of(c), {cut: row_of(cut) for cut in _bits(path.cuts) if cut < c}
    free = [axis for axis in pool.axes[cell.start : cell.stop].tolist() if axis != RAY]
    for g in cell:
        if pool.signs[g] != UNKNOWN:
            continue
        through, own = set(_bits(pool.zeros[g])), pool.axes[g]
        rows = [side for cut, side in cuts.items() if cut in through]
        rows += [[int(j == axis) for j in range(d + 1)] for axis in free if axis != own]
        basis, nullity = to_flint(np.array(rows, dtype=object)).nullspace()
        assert nullity == 1
        point = [int(basis[j, 0]) for j in range(d + 1)]
        if own == RAY:
            other = next(cut for cut in cuts if cut not in through)
            is_upright = (dot(cuts[other], point) > 0) == bool(path.on[other])
        else:
            is_upright = point[own] > 0
        exact = np.array(point, dtype=object) * (1 if is_upright else -1)
        value = dot(row, exact.tolist())
        pool.signs[g] = (value > 0) - (value < 0)
        pool.points[g] = quotients(exact, exact[d] or abs(exact).max())
        pool.errors[g] = EPS * abs(pool.points[g]) + TINY * (exact != 0)
    path.at[ANSWERED] = 1


def _bits(words: Array) -> list[int]:
    bits = np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little")
    places: list[int] = np.flatnonzero(bits).tolist()
    return places
