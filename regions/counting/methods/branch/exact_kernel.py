"""Both steps in long integers, for what floats leave undecided: `interior_point`, compiled.

Ordinary floats have many such cases: weights of low rank, weights on a grid, repeated units.
"""

from typing import NamedTuple

import numpy as np

from softdeep.files import Array
from softdeep.regions.counting import words_kernel as words
from softdeep.regions.counting.methods.branch.nodes import (
    FEASIBLE,
    OPEN,
    PRUNED,
    UNDECIDED,
    Decisions,
)
from softdeep.regions.counting.methods.branch.witness_kernel import NO_RIVAL, Index, no_index
from softdeep.regions.counting.pieces import UNDERFLOW, limbs_needed, split
from softdeep.regions.counting.problem import Problem
from softdeep.regions.counting.simplex_kernel import CAP, EPS, FREE
from softdeep.regions.counting.words_kernel import MINUS, ONE, PLUS, ZERO
from softdeep.regions.jit import N_THREADS, helper, in_parallel, kernel, vectorised


class Terms(NamedTuple):
    """What the constants of `Problem.flip_rows` are summed from, in limbs."""

    bias: Array
    couplings: Array
    coupled: Array
    places: Array
    sloped: Array

    @classmethod
    def of(cls, problem: Problem) -> "Terms":
        """Return the terms of a problem."""
        score = problem.score
        n_limbs = limbs_needed(int(abs(score.bias).sum() + abs(score.couplings).sum()))
        limbs = (split(array, n_limbs) for array in (score.bias, score.couplings))
        arrays = *limbs, score.coupled, score.places, problem.sloped
        return cls._make(np.array(array, np.int64, order="C") for array in arrays)


class Program(NamedTuple):
    """Rows (a, c) in words: the walls, the units' flips, and then rivals.

    It maximises t ≤ 1 subject to a·x + c ≥ t. The inverse of the basis is `edges` over the
    determinant, which is the last entry of the homogeneous `point`, and has at most `length` words.
    """

    slopes: Array
    rows: Array
    labels: Array
    basis: Array
    edges: Array
    rates: Array
    point: Array
    spare: Array
    reach: Array
    limbs: Array
    zero: Array
    n_walls: int
    length: int
    shift: int


class ExactWorker:
    """Decides the nodes of one problem."""

    def __init__(self, problem: Problem) -> None:
        self._terms, (n, d) = Terms.of(problem), problem.slopes.shape
        length, width = problem.words()
        walls, slopes = (_in_words(array, width) for array in (problem.walls, problem.slopes))
        self._programs = []
        for _ in range(N_THREADS):
            rows = np.zeros((len(walls) + n + 16 * d + 64, d + 1, width), np.uint64)
            rows[: len(walls)] = walls
            shapes = (d + 1, d + 1), (d + 1,), (d + 1,), (3,)
            arrays = (
                *(slopes, rows, np.arange(len(rows)), np.zeros(d + 1, np.int64)),
                *(np.zeros((*shape, width), np.uint64) for shape in shapes),
                *(np.zeros(2 * n + 2), np.zeros(self._terms.bias.shape[1], np.int64)),
                np.zeros(2 * width, np.int64),
            )
            self._programs.append(Program._make([*arrays, len(walls), length, problem.shift]))

    def decide(
        self,
        nodes: Array,
        likely: Array | None,
        index: Index | None = None,
        own: Array | None = None,
    ) -> Decisions:
        """Return whether each node's rows hold somewhere, with such a point in words.

        It starts from the `likely` labels of a proof. With an `index`, the nodes are its candidates
        number `own`, and must outdo all others at the point.
        """
        count, shape = len(nodes), self._programs[0].point.shape
        points, supports = np.empty((count, *shape), np.uint64), np.empty((count, shape[0]), int)
        supports[:] = -1 if likely is None else likely
        out = Decisions(np.empty(count, np.uint8), points, supports)
        given = self._terms, nodes, np.full(count, -1) if own is None else own
        programs = self._programs[: count // 32 + 1]
        jobs = [
            (lp, index or no_index(), *given, i, len(programs), out)
            for i, lp in enumerate(programs)
        ]
        in_parallel(decide_in_words, jobs)
        return out


def _in_words(integers: Array, width: int) -> Array:
    whole = b"".join(x.to_bytes(8 * width, "little", signed=True) for x in integers.flat)
    return np.frombuffer(whole, "<u8").astype(np.uint64).reshape(*integers.shape, width)


@kernel
def decide_in_words(
    lp: Program,
    index: Index,
    terms: Terms,
    nodes: Array,
    own: Array,
    first: int,
    stride: int,
    out: Decisions,
) -> None:
    """Decide every `stride`-th node. One that needs too many pivots or rivals stays UNDECIDED."""
    n, d, _ = lp.slopes.shape
    for task in range(first, len(nodes), stride):
        n_rows = lp.n_walls
        for unit in range(n):
            if nodes[task, unit] != OPEN:
                for j in range(d):
                    words.copy(lp.rows[n_rows, j], lp.slopes[unit, j], nodes[task, unit] == 0)
                _flip_constant(lp.limbs, terms, nodes[task], unit)
                words.from_limbs(lp.rows[n_rows, d], lp.limbs, lp.zero)
                n_rows += 1
        for r in range(d + 1):
            lp.basis[r] = FREE if r < d else CAP
            for j in range(d + 1):
                words.assign(lp.edges[r, j], (r == j) * (1 if r < d else -1))
        words.assign(lp.point[d], ONE)
        for label in out.supports[task]:
            if label >= 0:
                _pivot(lp, label)
        out.kinds[task], used = _cut_until_decided(lp, index, n_rows, own[task]), 0
        for r in range(d + 1):
            words.copy(out.points[task, r], lp.point[r], PLUS)
            out.supports[task, r] = -1
            if lp.basis[r] >= 0 and words.sign(lp.edges[r, d]):
                out.supports[task, used] = lp.labels[lp.basis[r]]
                used += 1


@vectorised
def _flip_constant(out: Array, terms: Terms, node: Array, unit: int) -> None:
    """Sum the constant of a unit's row. BLAS could, but its idle threads then spin on our cores."""
    sign, place = 1 if node[unit] == 1 else -1, terms.places[unit]
    for k in range(len(out)):
        out[k] = sign * terms.bias[unit, k]
    out[0] += sign < 0 and not terms.sloped[unit]
    for j in range(len(terms.coupled) if place >= 0 else 0):
        other, is_negative = node[terms.coupled[j]], terms.couplings[place, j, len(out) - 1] < 0
        factor = sign * ((other == 1) | ((other == OPEN) & (is_negative == (sign < 0))))
        for k in range(len(out)):
            out[k] += factor * terms.couplings[place, j, k]


@helper
def _cut_until_decided(lp: Program, index: Index, first_cut: int, own: int) -> int:
    for n_rows in range(first_cut, len(lp.rows)):
        kind = _solve(lp, n_rows)
        if kind != FEASIBLE or own < 0:
            return kind
        rival = _find_rival(lp, index, own, lp.rows[n_rows])
        if rival == NO_RIVAL:
            return FEASIBLE
        lp.labels[n_rows] = lp.n_walls + len(lp.slopes) + rival
    return UNDECIDED


@vectorised
def _evaluate(out: Array, row: Array, point: Array) -> None:
    words.assign(out, ZERO)
    for j in range(len(row)):
        words.add_product(out, row[j], point[j], PLUS)


@vectorised
def _solve(lp: Program, n_rows: int) -> int:
    d, depth, slack, least = len(lp.basis) - 1, lp.spare[0], lp.spare[1], lp.spare[2]
    for _ in range(20 * (d + 2)):
        for j in range(d + 1):
            total = lp.point[j] if j < d else depth
            words.assign(total, ZERO)
            for r in range(d + 1):
                if lp.basis[r] == CAP:
                    words.copy(total, lp.edges[r, j], MINUS)
            for r in range(d + 1):
                if lp.basis[r] >= 0:
                    words.add_product(total, lp.rows[lp.basis[r], d], lp.edges[r, j], MINUS)
        if words.sign(depth) <= 0:
            return PRUNED
        entering = -1
        words.assign(least, ONE)
        for row in range(n_rows):
            _evaluate(slack, lp.rows[row], lp.point)
            if words.is_less(slack, least):
                entering = row
                words.copy(least, slack, PLUS)
        if entering < 0:
            return FEASIBLE
        _pivot(lp, entering)
    return UNDECIDED


@vectorised
def _pivot(lp: Program, entering: int) -> None:
    d, edges, rates, total = len(lp.basis) - 1, lp.edges, lp.rates, lp.spare[0]
    leaving = -1
    for r in range(d + 1):
        words.copy(rates[r], edges[r, d], MINUS)
        for j in range(d):
            words.add_product(rates[r], lp.rows[entering, j], edges[r, j], PLUS)
        if lp.basis[r] == FREE and words.sign(rates[r]):
            leaving = r
    for r in range(d + 1 if leaving < 0 else 0):
        if words.sign(rates[r]) > 0:
            words.assign(total, ONE if leaving < 0 else ZERO)
            if leaving >= 0:
                words.add_product(total, edges[r, d], rates[leaving], PLUS)
                words.add_product(total, edges[leaving, d], rates[r], MINUS)
            leaving = r if words.sign(total) > 0 else leaving
    is_negative, determinant = words.sign(rates[leaving]) < 0, lp.point[d]
    words.copy(rates[leaving], rates[leaving], is_negative)
    bits = words.make_odd(determinant)
    for j in range(d + 1):
        words.copy(edges[leaving, j], edges[leaving, j], is_negative)
        for r in range(d + 1):
            if r != leaving:
                words.assign(total, ZERO)
                words.add_product(total, edges[r, j], rates[leaving], PLUS)
                words.add_product(total, edges[leaving, j], rates[r], MINUS)
                words.divide(total, determinant, bits, lp.length)
                words.copy(edges[r, j], total, PLUS)
    words.copy(determinant, rates[leaving], PLUS)
    lp.basis[leaving] = entering


@vectorised
def _find_rival(lp: Program, index: Index, own: int, row: Array) -> int:
    """Return a candidate that matches `own` at the point, and write the row that cuts it off."""
    (n, d, _), total = lp.slopes.shape, lp.spare[0]
    for unit in range(n):
        _evaluate(total, lp.slopes[unit], lp.point)
        sign = words.sign(total)
        words.copy(total, total, sign < 0)
        size = words.ratio(total, lp.point[d], -lp.shift)
        error = 8 * EPS * size + UNDERFLOW
        lp.reach[2 * unit], lp.reach[2 * unit + 1] = error - sign * size, error + sign * size
    node = 0
    while node < index.skips[0]:
        if lp.reach[index.tests[node]] + index.bounds[node] < 0:
            node = index.skips[node]
            continue
        for other in range(index.starts[node], index.starts[node + 1]):
            if other != own:
                for j in range(d):
                    words.from_limbs(row[j], index.slopes[own, j], index.slopes[other, j])
                words.from_limbs(row[d], index.intercepts[own], index.intercepts[other])
                _evaluate(total, row, lp.point)
                if words.sign(total) <= 0:
                    return other
        node += 1
    return NO_RIVAL
