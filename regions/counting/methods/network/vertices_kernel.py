"""Cutting cells that are held as their vertices: the double description method, with error bounds.

A cell is a cone of points (x, w), spanned by rays and by whole lines. A ray with w > 0 is the
vertex x / w. Constraint 0 is w ≥ 0, the walls follow, and the units begin at FIRST_UNIT.

Which constraints are zero on which generator is known exactly, and decides the edges. Floats give
only signs, and every float has a bound on its error. A unit whose sources are all exactly zero on a
generator is zero there too, which covers the ties that random weights have. For any other sign in
doubt the kernel pauses, and its caller finds it in integers. NaN is always in doubt.
"""

from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.jit import helper, kernel, vectorised

DONE, PAUSED, IN_DOUBT, FULL = range(4)
UNKNOWN = 2
RAY = -1
FIRST_UNIT = 64
EPS = float(np.finfo(np.float64).eps)
# These cover the roundings in a bound's own sums, and underflow.
SLACK, TINY = 1 + 2.0**-20, 1e-150
# This only chooses when to spend time on a tighter bound.
_WORN = 1e-9
# The places in `Path.at`. A frame of the stack has the first five.
NEXT, START, SIZE, N_LINES, DEPTH, N_FRAMES, ANSWERED, N_CELLS, N_FACETS = range(9)
_ONE = np.uint64(1)


class Network(NamedTuple):
    """The constraints. Column c of `direct` is the part of c's row that no hidden unit gives.

    A row of `layers` has a layer's first constraint, its end, the first of its sources and where
    its weights begin; `weights` has them source after source. `gamma` bounds the relative error of
    any one sum of products, with that of rounding its terms.
    """

    direct: Array
    weights: Array
    layers: Array
    layer_of: Array
    n_walls: int
    slope: float
    gamma: float


class Pool(NamedTuple):
    """Generators. Some positive multiple of each true one is within `errors` of `points`.

    A line has the coordinate in `axes` on which it is 1, and all other generators are 0. `zeros`
    has a bit for each constraint so far that is zero on the generator. The rest is about the next.
    """

    points: Array
    errors: Array
    axes: Array
    zeros: Array
    values: Array
    bounds: Array
    signs: Array


class Path(NamedTuple):
    """The current cell, and the open branches above it.

    `radii` bound the errors of `rows`, plus what multiplying by those can add. `cuts` has a bit
    for each constraint that cut the cell in two, and `first` says which side to visit first.
    The rest is room to work.
    """

    at: Array
    frames: Array
    on: Array
    cuts: Array
    rows: Array
    radii: Array
    first: Array
    common: Array
    system: Array
    columns: Array


class Found(NamedTuple):
    """The results as in a Step, in 64-bit words. Without room for facets, none are found."""

    cells: Array
    owners: Array
    zeros: Array
    by_layer: Array


@kernel
def advance(net: Network, pool: Pool, path: Path, found: Found, effort: int) -> int:
    """Search on until it is done, `effort` or room runs out, or a sign is in doubt."""
    at, end = path.at, len(path.on)
    while effort > 0:
        c = at[NEXT]
        if c == end:
            if not _record(pool, path, found):
                return PAUSED
            if not _backtrack(path):
                return DONE
            if at[N_CELLS] == len(found.cells):
                effort = 0
        else:
            effort -= at[SIZE]
            if not _find_signs(net, pool, path):
                return IN_DOUBT
            n_pairs = _apply(pool, path)
            if n_pairs < 0:
                return FULL
            effort -= n_pairs // 8
            at[ANSWERED] = 0
        effort -= _move_on(net, path, found) // 16
    return PAUSED


@helper
def _bit(words: Array, c: int) -> bool:
    return bool(words[c >> 6] >> np.uint64(c & 63) & _ONE)


@helper
def _set_bit(words: Array, c: int, value: bool) -> None:
    mask = _ONE << np.uint64(c & 63)
    words[c >> 6] = words[c >> 6] | mask if value else words[c >> 6] & ~mask


@helper
def _n_common(first: Array, second: Array) -> int:
    count = 0
    for k in range(len(first)):
        word = first[k] & second[k]
        while word:
            word &= word - _ONE
            count += 1
    return count


@helper
def _move_on(net: Network, path: Path, found: Found) -> int:
    """Go to the next constraint; if it begins a layer, find the rows and return their cost."""
    c = path.at[NEXT]
    if c >= FIRST_UNIT and c + 1 == net.layers[net.layer_of[c], 1]:
        found.by_layer[net.layer_of[c]] += 1
    c = path.at[NEXT] = FIRST_UNIT if c == net.n_walls else c + 1
    if not FIRST_UNIT <= c < len(path.on) or c != net.layers[net.layer_of[c], 0]:
        return 0
    return _find_rows(net, path, net.layers[net.layer_of[c]])


@vectorised
def _find_rows(net: Network, path: Path, layer: Array) -> int:
    start, stop, lowest, offset = layer[0], layer[1], layer[2], layer[3]
    size = stop - start
    for j in range(len(path.rows)):
        rows, radii = path.rows[j, start:stop], path.radii[j, start:stop]
        direct = net.direct[j, start:stop]
        for u in range(size):
            rows[u], radii[u] = direct[u], net.gamma * abs(direct[u])
        for source in range(lowest, start):
            gain = 1.0 if path.on[source] else net.slope
            if gain != 0:
                value, radius = gain * path.rows[j, source], abs(gain) * path.radii[j, source]
                weights = net.weights[offset + (source - lowest) * size :]
                for u in range(size):
                    rows[u] += weights[u] * value
                    radii[u] += abs(weights[u]) * radius
        for u in range(size):
            radii[u] = SLACK * radii[u] + net.gamma * abs(rows[u]) + TINY
    return int(len(path.rows) * size * (start - lowest))


@helper
def _find_signs(net: Network, pool: Pool, path: Path) -> bool:
    """Evaluate the next constraint on each generator, and return whether every sign is known."""
    c, start, known = path.at[NEXT], path.at[START], True
    for g in range(start, start + path.at[SIZE]):
        value, bound = 0.0, 0.0
        for j in range(len(path.rows)):
            a, x, error = path.rows[j, c], pool.points[g, j], pool.errors[g, j]
            value += a * x
            bound += abs(a) * error + path.radii[j, c] * (abs(x) + error)
        bound = SLACK * bound + TINY
        pool.values[g], pool.bounds[g] = value, bound
        if path.at[ANSWERED]:
            continue
        if bound < abs(value) < np.inf:
            pool.signs[g] = 1 if value > 0 else -1
        elif _has_no_input(net, pool, path, g):
            pool.signs[g] = 0
        else:
            pool.signs[g], known = UNKNOWN, False
    return known


@helper
def _has_no_input(net: Network, pool: Pool, path: Path, g: int) -> bool:
    """Return whether every term of the next constraint is exactly zero on a generator."""
    c = path.at[NEXT]
    for j in range(len(path.rows)):
        if net.direct[j, c] != 0 and (pool.points[g, j] != 0 or pool.errors[g, j] != 0):
            return False
    if c < FIRST_UNIT:
        return True
    layer = net.layers[net.layer_of[c]]
    start, stop, lowest, offset = layer[0], layer[1], layer[2], layer[3]
    for source in range(lowest, start):
        weight = net.weights[offset + (source - lowest) * (stop - start) + c - start]
        if weight != 0 and (path.on[source] or net.slope != 0) and not _bit(pool.zeros[g], source):
            return False
    return True


@helper
def _apply(pool: Pool, path: Path) -> int:
    """Cut the cell by the next constraint; return the pairs of rays tried, or −1 without room."""
    at = path.at
    c, start, size = at[NEXT], at[START], at[SIZE]
    n_above, n_below, line = 0, 0, -1
    for g in range(start, start + size):
        n_above += pool.signs[g] > 0
        n_below += pool.signs[g] < 0
        if pool.signs[g] == 0:
            _set_bit(pool.zeros[g], c, True)
        elif pool.axes[g] != RAY and (line < 0 or abs(pool.values[g]) > abs(pool.values[line])):
            line = g
    _set_bit(path.cuts, c, False)
    if line < 0 and not (n_above and n_below):
        path.on[c] = n_above > 0
        return 0
    top = start + size
    n_shared = _cross_edges(pool, path, top) if line < 0 else _cross_line(pool, path, top, line)
    if n_shared < 0:
        return -1
    _set_bit(path.cuts, c, True)
    at[N_LINES] -= line >= 0
    path.on[c] = path.first[c]
    side, later = 2 * int(path.on[c]) - 1, top
    if c >= FIRST_UNIT:
        top = _add_side(pool, path, later + n_shared, -side, line)
        for k in range(n_shared):
            _copy(pool, later + k, top + k)
        at[DEPTH] += 1
        frame = path.frames[at[N_FRAMES]]
        frame[NEXT], frame[START], frame[SIZE] = c, later, top - later
        frame[N_LINES], frame[DEPTH] = at[N_LINES], at[DEPTH]
        at[N_FRAMES] += 1
    at[START], at[SIZE] = top, _add_side(pool, path, top + n_shared, side, line) - top
    return n_above * n_below


@helper
def _copy(pool: Pool, g: int, to: int) -> None:
    for j in range(pool.points.shape[1]):
        pool.points[to, j], pool.errors[to, j] = pool.points[g, j], pool.errors[g, j]
    for k in range(pool.zeros.shape[1]):
        pool.zeros[to, k] = pool.zeros[g, k]
    pool.axes[to] = pool.axes[g]


@helper
def _add_side(pool: Pool, path: Path, to: int, side: int, line: int) -> int:
    """Write the generators that are strictly on one side, and return where they end."""
    if line >= 0:
        _copy(pool, line, to)
        pool.axes[to] = RAY
        for j in range(pool.points.shape[1]):
            pool.points[to, j] *= side * pool.signs[line]
        return to + 1
    for g in range(path.at[START], path.at[START] + path.at[SIZE]):
        if pool.signs[g] == side:
            _copy(pool, g, to)
            to += 1
    return to


@helper
def _cross_line(pool: Pool, path: Path, top: int, line: int) -> int:
    """Slide the other generators along a line until the constraint is zero; return how many."""
    to = top
    if top + 2 * path.at[SIZE] > len(pool.axes):
        return -1
    for g in range(path.at[START], path.at[START] + path.at[SIZE]):
        if g == line:
            continue
        _copy(pool, g, to)
        _set_bit(pool.zeros[to], path.at[NEXT], True)
        ratio, doubt = _quotient(
            pool.values[g], pool.bounds[g], pool.values[line], pool.bounds[line]
        )
        for j in range(pool.points.shape[1]):
            along, error = pool.points[line, j], pool.errors[line, j]
            if pool.signs[g] != 0 and (along != 0 or error != 0):
                pool.points[to, j], pool.errors[to, j] = _less(
                    pool.points[g, j], pool.errors[g, j], ratio, doubt, along, error
                )
        to += 1
    return to - top


@helper
def _quotient(a: float, a_error: float, b: float, b_error: float) -> tuple[float, float]:
    """Return a / b, and a bound on its error."""
    ratio = a / b
    if not b_error < abs(b) < np.inf:
        return ratio, np.inf
    error = (a_error + abs(ratio) * b_error) / (abs(b) - b_error) + EPS * abs(ratio)
    return ratio, SLACK * error + TINY


@helper
def _less(
    a: float, a_error: float, f: float, f_error: float, b: float, b_error: float
) -> tuple[float, float]:
    """Return a − f b, and a bound on its error."""
    error = a_error + abs(f) * b_error + f_error * (abs(b) + b_error)
    return a - f * b, SLACK * (error + 2 * EPS * (abs(a) + abs(f * b))) + TINY


@helper
def _cross_edges(pool: Pool, path: Path, top: int) -> int:
    """Write the generators on which the constraint is zero, old and new, and return how many."""
    start, size, to = path.at[START], path.at[SIZE], top
    if top + 2 * size > len(pool.axes):
        return -1
    for p in range(start, start + size):
        if pool.signs[p] == 0:
            _copy(pool, p, to)
            to += 1
    # An edge lies on at least this many cuts.
    needed = len(path.rows) - path.at[N_LINES] - 2
    for p in range(start, start + size):
        if pool.signs[p] <= 0:
            continue
        for k in range(len(path.cuts)):
            path.common[k] = pool.zeros[p, k] & path.cuts[k]
        # The cuts through a ray that has no more than it needs are independent.
        is_simple = _n_common(path.common, path.cuts) == needed + 1
        for q in range(start, start + size):
            if pool.signs[q] >= 0 or _n_common(path.common, pool.zeros[q]) < needed:
                continue
            if is_simple or _is_edge(pool, path, p, q):
                if to + (to - top) + size + 2 > len(pool.axes):
                    return -1
                _interpolate(pool, p, q, to)
                _set_bit(pool.zeros[to], path.at[NEXT], True)
                pivot = _rescale(pool.points[to], pool.errors[to])
                if pivot >= 0 and not path.at[N_LINES]:
                    _renew(pool, path, to, pivot)
                to += 1
    return to - top


@helper
def _is_edge(pool: Pool, path: Path, p: int, q: int) -> bool:
    """Return whether no third ray lies on all the cuts that two have in common."""
    for g in range(path.at[START], path.at[START] + path.at[SIZE]):
        missing = np.uint64(0)
        for k in range(len(path.cuts)):
            missing |= path.common[k] & pool.zeros[q, k] & ~pool.zeros[g, k]
        if not missing and g != p and g != q and pool.axes[g] == RAY:
            return False
    return True


@helper
def _interpolate(pool: Pool, p: int, q: int, to: int) -> None:
    """Write p + t (q − p) for the t in (0, 1) at which the constraint is zero."""
    a, b = abs(pool.values[p]), abs(pool.values[q])
    least = a + b - SLACK * (pool.bounds[p] + pool.bounds[q]) - 2 * EPS * (a + b)
    t, doubt = 0.5, 0.5
    if 0 < least < np.inf:
        t = a / (a + b)
        doubt = (pool.bounds[p] * (b / (a + b)) + pool.bounds[q] * t) / least + 2 * EPS
    for j in range(pool.points.shape[1]):
        x, y, ex, ey = pool.points[p, j], pool.points[q, j], pool.errors[p, j], pool.errors[q, j]
        pool.points[to, j] = x + t * (y - x)
        error = (1 - t) * ex + t * ey + doubt * (abs(y - x) + ex + ey) + 2 * EPS * (abs(x) + abs(y))
        pool.errors[to, j] = SLACK * error + (TINY if x != 0 or y != 0 or ex + ey != 0 else 0.0)
    for k in range(pool.zeros.shape[1]):
        pool.zeros[to, k] = pool.zeros[p, k] & pool.zeros[q, k]
    pool.axes[to] = RAY


@helper
def _rescale(point: Array, errors: Array) -> int:
    """Make w, or else the largest coordinate, exactly ±1; return which, or −1 if it is in doubt.

    Then near rays have near numbers, and errors grow slowly.
    """
    w = pivot = len(point) - 1
    for j in range(w if point[w] == 0 else 0):
        pivot = j if abs(point[j]) > abs(point[pivot]) else pivot
    size, doubt = abs(point[pivot]), errors[pivot]
    if not 2 * doubt < size < np.inf:
        return -1
    for j in range(len(point)):
        if point[j] != 0 or errors[j] != 0:
            point[j], errors[j] = _quotient(point[j], errors[j], size, doubt)
    errors[pivot] = 0.0
    return pivot


@helper
def _renew(pool: Pool, path: Path, g: int, pivot: int) -> None:
    """Solve for a ray from the cuts through it, if its errors have piled up over many cuts."""
    point, errors, d = pool.points[g], pool.errors[g], len(path.rows) - 1
    is_worn, n_rows = False, 0
    for j in range(d + 1):
        is_worn |= errors[j] > _WORN * (1 + abs(point[j]))
    rows, radii, columns = path.system[0], path.system[1], path.columns
    for c in range(path.at[NEXT] + 1 if is_worn else 0):
        if n_rows < d and _bit(pool.zeros[g], c) and (_bit(path.cuts, c) or c == path.at[NEXT]):
            for j in range(d + 1):
                rows[n_rows, j], radii[n_rows, j] = path.rows[j, c], path.radii[j, c]
            n_rows += 1
    if n_rows < d:
        return
    for r in range(d):
        k, largest = -1, 0.0
        for j in range(d + 1):
            if j != pivot and abs(rows[r, j]) > largest:
                k, largest = j, abs(rows[r, j])
        if k < 0 or not radii[r, k] < largest:
            return
        columns[r] = k
        for i in range(d):
            if i != r:
                f, doubt = _quotient(rows[i, k], radii[i, k], rows[r, k], radii[r, k])
                for j in range(d + 1):
                    rows[i, j], radii[i, j] = _less(
                        rows[i, j], radii[i, j], f, doubt, rows[r, j], radii[r, j]
                    )
                rows[i, k], radii[i, k] = 0.0, 0.0
    for r in range(d):
        k = columns[r]
        x, error = _quotient(rows[r, pivot], radii[r, pivot], rows[r, k], radii[r, k])
        if error < errors[k]:
            point[k], errors[k] = -x * point[pivot], error


@helper
def _record(pool: Pool, path: Path, found: Found) -> bool:
    """Write the finished cell and, if they are wanted, its facets. Return False without room."""
    at = path.at
    if at[N_CELLS] == len(found.cells) or 0 < len(found.owners) < at[N_FACETS] + at[DEPTH]:
        return False
    cell = found.cells[at[N_CELLS]]
    for k in range(len(cell)):
        cell[k] = 0
    for c in range(FIRST_UNIT, len(path.on)):
        cell[c >> 6] |= np.uint64(path.on[c]) << np.uint64(c & 63)
        if len(found.owners) and _bit(path.cuts, c):
            zeros = found.zeros[at[N_FACETS]]
            for k in range(len(zeros)):
                zeros[k] = ~np.uint64(0)
            for g in range(at[START], at[START] + at[SIZE]):
                for k in range(len(zeros) if _bit(pool.zeros[g], c) else 0):
                    zeros[k] &= pool.zeros[g, k]
            # Cuts are distinct hyperplanes, so a face is a facet when it lies on only one.
            if _n_common(zeros, path.cuts) == 1:
                found.owners[at[N_FACETS]] = at[N_CELLS]
                at[N_FACETS] += 1
    at[N_CELLS] += 1
    return True


@helper
def _backtrack(path: Path) -> bool:
    """Take up the other side of the last cut, if there is one."""
    if not path.at[N_FRAMES]:
        return False
    path.at[N_FRAMES] -= 1
    for k in range(DEPTH + 1):
        path.at[k] = path.frames[path.at[N_FRAMES], k]
    path.on[path.at[NEXT]] ^= 1
    return True
