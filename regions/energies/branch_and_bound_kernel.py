"""One node of the branch and bound, compiled: relax it, factor it, and search it depth first.

With x = 2h − 1 and a last entry that is always 1, eight times the score is C − xᵀAx. For any
diagonal D with A + D = RᵀR, xᵀAx = ‖Rx‖² − tr D. R is triangular, so the first few terms of ‖Rx‖²
depend on a few units only, and prune the search, as in sphere decoding. A good D comes from the
semidefinite relaxation, by Wang, Chang and Kolter's mixing method.

The relaxation and the local search only propose. What is pruned rests on `_rounding_of_factor`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.energies.states import OPEN
from softdeep.regions.jit import helper, kernel, vectorised

# What became of a node. A SPLIT one has too many partial states, or too many ties.
WAITING, CLOSED, IMPROVED, SPLIT = range(4)
MAX_TIES = 64

_EPS = float(np.finfo(np.float64).eps)
_RANK = 8
# Most roots close after a quick first try; the second, and all other nodes, get more. A search
# may take _PATIENCE times as long as its relaxation did.
_TABU_STEPS, _SWEEPS, _PATIENCE, _MOST_STEPS = (1, 10), (8, 15), (2, 4), 300_000
_TOO_MANY_TIES, _TOO_LONG = -1, -2


class Nodes(NamedTuple):
    """Nodes, each with the fields of its own point. All but those and `errors` are written to.

    A float score is within `errors` of the true one, and an input n + 2 times closer. `fixed` has
    0, 1 or OPEN for each unit, `best` is the best state known at the point, and `splits` the unit
    to branch on.
    """

    fields: Array
    errors: Array
    fixed: Array
    best: Array
    scores: Array
    outcomes: Array
    splits: Array


class Workspace(NamedTuple):
    """The memory of one thread, and the states that it found within rounding of the best.

    After a node, ``free[order[k]]`` is the unit of row k of the factor, for k below ``size[0]``,
    and ``diagonal[order[k]]`` its entry of D. `work` adds up to about a nanosecond a unit.
    """

    free: Array
    order: Array
    size: Array
    diagonal: Array
    matrix: Array
    singles: Array
    factor: Array
    sums: Array
    vectors: Array
    noise: Array
    lines: Array
    marks: Array
    tuning: Array
    work: Array
    ties: Array
    tie_nodes: Array
    tie_scores: Array


def new_workspace(n: int) -> Workspace:
    """Return room for nodes of up to `n` units."""
    size, room = (n + 16) // 16 * 16, 32 * MAX_TIES
    noise = np.random.default_rng(0).normal(size=(_RANK, size)).astype(np.float32)
    return Workspace(
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(1, np.int64),
        np.zeros(size),
        np.zeros((size, size)),
        np.zeros((size, size), np.float32),
        np.zeros((size, size + 2)),
        np.zeros((size, size + 2)),
        np.zeros_like(noise),
        noise,
        np.zeros((4, size + 2)),
        np.zeros((2, size + 2), np.int64),
        np.full(2, 0.02),
        np.zeros(1),
        np.zeros((room, n), np.uint8),
        np.zeros(room, np.int64),
        np.zeros(room),
    )


@kernel
def visit(
    couplings: Array,
    nodes: Nodes,
    room: Workspace,
    first: int,
    stride: int,
    effort: float,
    any_better: bool,
) -> int:
    """Visit every `stride`-th node for about `effort`, and return the number of ties written.

    With `any_better`, a node is left as soon as a state is surely better than its `best`.
    """
    n_ties, until = 0, room.work[0] + effort
    for k in range(first, len(nodes.scores), stride):
        if room.work[0] > until or n_ties + MAX_TIES > len(room.ties):
            break
        nodes.scores[k] = _score(couplings, nodes.fields[k], nodes.best[k], room.lines[0])
        enough = nodes.scores[k] + 2 * nodes.errors[k] if any_better else np.inf
        found = _visit(couplings, nodes, room, k, n_ties, enough)
        if nodes.scores[k] > enough:
            nodes.outcomes[k] = IMPROVED
        elif found < 0:
            nodes.outcomes[k] = SPLIT
        else:
            nodes.outcomes[k] = CLOSED
            n_ties += found
    return n_ties


@helper
def _visit(
    couplings: Array,
    nodes: Nodes,
    room: Workspace,
    k: int,
    at: int,
    enough: float,
) -> int:
    is_root = True
    for value in nodes.fixed[k]:
        is_root &= value == OPEN
    constant = _reduce(
        couplings, nodes.fields[k], nodes.errors[k] / (len(couplings) + 2), nodes.fixed[k], room
    )
    m, found = room.size[0], 0
    room.work[0] += 2000 + len(couplings) ** 2
    for stage in range(0 if is_root else 1, 2):
        x = room.lines[1]
        for i in range(m):
            x[i] = 2.0 * (nodes.best[k, room.free[i]] == 1) - 1
        x[m] = 1.0
        if is_root:
            _tabu_search(room, _TABU_STEPS[stage] * m)
            _offer(couplings, nodes, room, k)
            if nodes.scores[k] > enough:
                break
        n_sweeps = _SWEEPS[stage]
        _relax(room, n_sweeps, stage == 0 or not is_root)
        cost = n_sweeps * m * (30 + m / 4) + _factorise(room, stage) * m * m * (2 + m / 40)
        most = min(int(_PATIENCE[stage] * cost / 10), _MOST_STEPS) + 4 * m + 4
        room.work[0] += cost
        found = _enumerate(couplings, nodes, room, k, at, constant, enough, most)
        if found != _TOO_LONG or nodes.scores[k] > enough:
            break
    if found < 0:
        nodes.splits[k] = _unit_to_split(couplings, room, at, found == _TOO_MANY_TIES)
    return found


@vectorised
def _score(couplings: Array, fields: Array, state: Array, on: Array) -> float:
    """Return a state's score, with its OPEN units off."""
    n, total = len(fields), 0.0
    for i in range(n):
        on[i] = state[i] == 1
    for i in range(n):
        if state[i] == 1:
            total += fields[i]
            for j in range(i):
                total += couplings[i, j] * on[j]
    return total


@vectorised
def _reduce(couplings: Array, fields: Array, error: float, fixed: Array, room: Workspace) -> float:
    """Fix each unit whose input keeps its sign, write A for the free ones, and return C.

    An OPEN unit that is linked to no other is not free: its input is within rounding of zero.
    """
    n = len(fields)
    on, unfixed, inputs = room.lines[0], room.lines[1], room.lines[2]
    for i in range(n):
        on[i], unfixed[i] = fixed[i] == 1, fixed[i] == OPEN
    m, changed = 0, True
    while changed:
        m, changed = 0, False
        for i in range(n):
            if fixed[i] != OPEN:
                continue
            centre, swing = 0.0, 0.0
            for j in range(n):
                centre += couplings[i, j] * (on[j] + 0.5 * unfixed[j])
                swing += abs(couplings[i, j]) * unfixed[j]
            centre += fields[i]
            if abs(centre) > 0.5 * swing + error:
                fixed[i], on[i], unfixed[i], changed = centre > 0, centre > 0, 0.0, True
            elif swing > 0:
                room.free[m], inputs[m] = i, centre
                m += 1
    room.size[0], a = m, room.matrix
    constant = 8 * _score(couplings, fields, fixed, on)
    for i in range(m):
        row = couplings[room.free[i]]
        for j in range(m):
            a[i, j] = -row[np.uint64(room.free[j])]
        a[i, m] = a[m, i] = -2 * inputs[i]
        constant += 4 * inputs[i]
        for j in range(m):
            constant += a[i, j]
    a[m, m] = 0.0
    return constant


@vectorised
def _tabu_search(room: Workspace, n_steps: int) -> None:
    """Improve x in ``lines[1]``, by flipping the best unit that has not been flipped lately."""
    m, a = room.size[0], room.matrix
    best, x, pull, allowed = room.lines[1], room.lines[2], room.lines[3], room.marks[0]
    for i in range(m + 1):
        x[i], allowed[i] = best[i], 0
    for i in range(m):
        total = 0.0
        for j in range(m + 1):
            total += a[i, j] * x[j]
        pull[i] = total
    gained, record, seed = 0.0, 0.0, np.uint64(m)
    for step in range(n_steps):
        unit, most = 0, -1e300
        for i in range(m):
            gain = pull[i] * x[i] - (1e200 if allowed[i] > step else 0.0)
            if gain > most:
                unit, most = i, gain
        gained += pull[unit] * x[unit]
        x[unit] = -x[unit]
        change = 2 * x[unit]
        for j in range(m):
            pull[j] += change * a[unit, j]
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        allowed[unit] = step + 2 + min(m // 4, 2 + np.int64(seed >> np.uint64(61)))
        if gained > record + 1e-13:
            record = gained
            for i in range(m):
                best[i] = x[i]
    room.work[0] += n_steps * m


@helper
def _offer(couplings: Array, nodes: Nodes, room: Workspace, k: int) -> None:
    """Make the state with x in ``lines[1]`` the node's best, if it is."""
    state = room.ties[len(room.ties) - 1]
    for i in range(len(state)):
        state[i] = nodes.fixed[k, i] == 1
    for i in range(room.size[0]):
        state[room.free[i]] = room.lines[1, i] > 0
    _keep_if_best(nodes, k, state, _score(couplings, nodes.fields[k], state, room.lines[0]))


@helper
def _keep_if_best(nodes: Nodes, k: int, state: Array, score: float) -> None:
    if score > nodes.scores[k]:
        nodes.scores[k] = score
        for i in range(len(state)):
            nodes.best[k, i] = state[i] == 1


@vectorised
def _relax(room: Workspace, n_sweeps: int, afresh: bool) -> None:
    """Give each unit a unit vector in place of ±1, and improve them in turn. D is their pull."""
    size, a, v = room.size[0] + 1, room.singles, room.vectors
    padded = (size + 15) // 16 * 16
    if afresh:
        for i in range(size):
            for j in range(size):
                a[i, j] = room.matrix[i, j]
            for j in range(size, padded):
                a[i, j] = 0
            for r in range(_RANK):
                v[r, i] = 0.3 * room.noise[r, i]
            v[0, i] = room.lines[1, i]
    zero, momentum = np.float32(0), np.float32(0.2)
    for sweep in range(n_sweeps + 1):
        for i in range(size):
            g0 = g1 = g2 = g3 = g4 = g5 = g6 = g7 = zero
            for j in range(padded):
                w = a[i, j]
                g0, g1, g2 = g0 - w * v[0, j], g1 - w * v[1, j], g2 - w * v[2, j]
                g3, g4, g5 = g3 - w * v[3, j], g4 - w * v[4, j], g5 - w * v[5, j]
                g6, g7 = g6 - w * v[6, j], g7 - w * v[7, j]
            pull = (g0, g1, g2, g3, g4, g5, g6, g7)
            length = math.sqrt(_square(pull))
            room.diagonal[i] = length
            if sweep < n_sweeps and length > 1e-15:
                # Overshooting speeds the sweeps up severalfold; the last ones let them settle.
                back = length * momentum * np.float32(sweep < n_sweeps - 2)
                g0, g1, g2 = g0 - back * v[0, i], g1 - back * v[1, i], g2 - back * v[2, i]
                g3, g4, g5 = g3 - back * v[3, i], g4 - back * v[4, i], g5 - back * v[5, i]
                g6, g7 = g6 - back * v[6, i], g7 - back * v[7, i]
                pull = (g0, g1, g2, g3, g4, g5, g6, g7)
                scale = np.float32(1) / math.sqrt(_square(pull) + np.float32(1e-36))
                for r in range(_RANK):
                    v[r, i] = pull[r] * scale


@vectorised
def _square(g: tuple[Any, ...]) -> Any:
    low = g[0] * g[0] + g[1] * g[1] + g[2] * g[2] + g[3] * g[3]
    return low + g[4] * g[4] + g[5] * g[5] + g[6] * g[6] + g[7] * g[7]


@helper
def _factorise(room: Workspace, stage: int) -> int:
    """Raise D until A + D has a Cholesky factor, and return the number of tries."""
    m, tries = room.size[0], 1
    typical = 1e-100
    for i in range(m):
        typical += room.diagonal[i] / m
        for j in range(m):
            typical += 1e-3 * abs(room.matrix[i, j]) / m
    shift = max(room.tuning[stage], 1e-3)
    for i in range(m + 1):
        room.diagonal[i] += shift * typical
    while not _cholesky(room):
        for i in range(m + 1):
            room.diagonal[i] += shift * typical
        shift, tries = 2 * shift, tries + 1
    room.tuning[stage] = min(shift * 0.9, 0.1)
    return tries


@vectorised
def _cholesky(room: Workspace) -> bool:
    """Write R, taking the smallest pivot first, which puts it deepest in the search."""
    m, r, order, pivots = room.size[0], room.factor, room.order, room.lines[2]
    for i in range(m + 1):
        order[i], pivots[i] = i, room.diagonal[i]
    for k in range(m):
        least = k
        for i in range(k + 1, m):
            if pivots[i] < pivots[least]:
                least = i
        if not pivots[least] > 0:
            return False
        order[k], order[least] = order[least], order[k]
        pivots[k], pivots[least] = pivots[least], pivots[k]
        for l in range(k):
            r[l, k], r[l, least] = r[l, least], r[l, k]
        source, row, width = room.matrix[order[k]], r[k, k + 1 :], m - k
        later, left = order[k + 1 :], pivots[k + 1 :]
        for j in range(width):
            row[j] = source[np.uint64(later[j])]
        for l in range(0, k - 3, 4):
            a, b, c, d = r[l, k:], r[l + 1, k:], r[l + 2, k:], r[l + 3, k:]
            a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
            for j in range(width):
                row[j] -= a0 * a[j + 1] + b0 * b[j + 1] + c0 * c[j + 1] + d0 * d[j + 1]
        for l in range(k // 4 * 4, k):
            a = r[l, k:]
            a0 = a[0]
            for j in range(width):
                row[j] -= a0 * a[j + 1]
        r[k, k] = math.sqrt(pivots[k])
        scale = 1 / r[k, k]
        for j in range(width):
            row[j] *= scale
            left[j] -= row[j] * row[j]
    # The last unit is always 1, so its pivot is a constant term, and may have any sign.
    r[m, m] = pivots[m]
    return bool(pivots[m] > -0.01 * room.diagonal[m])


@vectorised
def _rounding_of_factor(room: Workspace) -> float:
    """Bound what rounding can do to ‖Rx‖² − tr D, or to some of its terms.

    In any order of summation, RᵀR is within (m + 3) u |R|ᵀ|R| of A + D (Higham, *Accuracy and
    Stability of Numerical Algorithms*, Theorem 10.3), and an entry of Rx is within m u of that
    row's 1-norm. With u = ε/2, all the errors add up to less than half of this.
    """
    m, total = room.size[0], abs(room.factor[room.size[0], room.size[0]])
    for k in range(m):
        row, norm = room.factor[k, k:], 0.0
        for j in range(m + 1 - k):
            norm += abs(row[j])
        total += norm * norm + room.diagonal[k]
    return float(5 * (m + 3) * _EPS * (total + room.diagonal[m]))


@helper
def _enumerate(
    couplings: Array,
    nodes: Nodes,
    room: Workspace,
    k: int,
    at: int,
    constant: float,
    enough: float,
    most: int,
) -> int:
    """Write, from row `at` on, each state that may be a best one; return how many, or why not.

    ``sums[l, j]`` is the part of entry l of Rx from units j on, and is kept up to date lazily.
    """
    m, r, sums, error = room.size[0], room.factor, room.sums, nodes.errors[k]
    x, lengths, others, stale = room.lines[1], room.lines[2], room.lines[3], room.marks[1]
    # A best state's float score is within 4 errors of the best: 2 for the scores, and 2 for its
    # OPEN units. C and A add fewer than 4 more.
    slack = _rounding_of_factor(room) + 8 * 8 * error + room.diagonal[m]
    for j in range(m):
        slack += room.diagonal[j]
        sums[j, m], stale[j] = r[j, m], m - 1
    radius, lengths[m], stale[m] = constant - 8 * nodes.scores[k] + slack, r[m, m], m - 1
    level, n_ties, visited = m, 0, 0
    if lengths[m] > radius:
        return 0
    while True:
        while level > 0:
            l: Any = np.uint64(level - 1)
            top = np.uint64(max(stale[l], level - 1))
            if level > 1:
                stale[l - np.uint64(1)] = max(stale[l - np.uint64(1)], np.int64(top))
            stale[l] = level - 1
            centre = sums[l, top + np.uint64(1)]
            while top > l:
                centre += r[l, top] * x[top]
                sums[l, top] = centre
                top -= np.uint64(1)
            visited += 1
            near, far = abs(centre) - r[l, l], abs(centre) + r[l, l]
            length = lengths[l + np.uint64(1)]
            if length + near * near > radius:
                break
            x[l], lengths[l], others[l] = (
                -math.copysign(1.0, centre),
                length + near * near,
                length + far * far,
            )
            level -= 1
        if level == 0:
            n_ties = _record(couplings, nodes, room, k, at, n_ties)
            radius, visited = constant - 8 * nodes.scores[k] + slack, visited + m
            if n_ties == MAX_TIES - 1 or nodes.scores[k] > enough:
                n_ties = _TOO_MANY_TIES
                break
        while level < m and others[np.uint64(level)] > radius:
            level += 1
        if level == m:
            break
        if visited > most:
            n_ties = _TOO_LONG
            break
        l = np.uint64(level)
        x[l], lengths[l], others[l] = -x[l], others[l], np.inf
        if level > 0:
            stale[l - np.uint64(1)] = max(stale[l - np.uint64(1)], level)
    room.work[0] += 10 * visited
    return n_ties


@helper
def _record(couplings: Array, nodes: Nodes, room: Workspace, k: int, at: int, n_ties: int) -> int:
    """Add the state that the search has reached, drop those that it outdoes, and count the rest."""
    state = room.ties[at + n_ties]
    for i in range(len(state)):
        state[i] = nodes.fixed[k, i]
    for l in range(room.size[0]):
        state[room.free[room.order[l]]] = room.lines[1, l] > 0
    score = _score(couplings, nodes.fields[k], state, room.lines[0])
    room.tie_nodes[at + n_ties], room.tie_scores[at + n_ties] = k, score
    _keep_if_best(nodes, k, state, score)
    kept = at
    for t in range(at, at + n_ties + 1):
        if room.tie_scores[t] >= nodes.scores[k] - 4 * nodes.errors[k]:
            if kept < t:
                room.tie_scores[kept] = room.tie_scores[t]
                for i in range(len(state)):
                    room.ties[kept, i] = room.ties[t, i]
            kept += 1
    return kept - at


@helper
def _unit_to_split(couplings: Array, room: Workspace, at: int, for_ties: bool) -> int:
    """Return a unit that is much pulled on and undecided or, among many ties, one that they share.

    Once their neighbours are fixed, units that tie in every combination need not be listed.
    """
    m, v, varies = room.size[0], room.vectors, room.marks[0]
    for i in range(m):
        varies[i] = 0
        for t in range(at + 1, at + MAX_TIES - 1 if for_ties else at):
            varies[i] |= room.ties[t, room.free[i]] != room.ties[at, room.free[i]]
    chosen, most = 0, -np.inf
    for i in range(m):
        agreement, links, weight = 0.0, 0.0, 0.0
        for r in range(_RANK):
            agreement += v[r, i] * v[r, m]
        for j in range(m):
            links += varies[j] and room.matrix[i, j] != 0
            weight += room.matrix[i, j] ** 2
        merit = (
            links / (1 + m * varies[i])
            if for_ties
            else math.sqrt(weight) * room.diagonal[i] * (1 - 0.8 * agreement**2)
        )
        if merit > most:
            chosen, most = i, merit
    return int(room.free[chosen])
