"""Sums over densely connected units as products of matrices, which BLAS does at full speed.

With the units in three groups, a score is AB[a, b] + AC[a, c] + BC[b, c], so the sum of
exp(score) over c is one entry of a matrix product. Each table is measured from its own maximum.
Entries below exp(−230) are raised to that, so nothing underflows and no sum comes out too low.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import binary_states

MAX_UNITS = 40
# A term costs about this many times less here than in a plain enumeration.
ADVANTAGE = 32
# Any further units are fixed in turn, which keeps each matrix at 32 MB.
_AT_ONCE = 33
_FLOOR = -230.0
# A sum above exp(−150) owes less than exp(−50) of itself to the entries that were raised.
_TRUSTED = -150.0


@dataclass(frozen=True)
class _Tables:
    """Scores less `top`, which no state exceeds."""

    ab: Array
    ac: Array
    bc: Array
    top: float

    def sums(self, beta: float) -> Array:
        """Return Σ_c exp(β (score − top)) for each a and b, in lexicographic order."""
        ab, ac, bc = (np.exp(np.maximum(beta * t, _FLOOR)) for t in (self.ab, self.ac, self.bc))
        return np.asarray(ab * (ac @ bc.T)).ravel()

    def good_score(self) -> float:
        """Return the score of a good state, less `top`, by improving one group at a time."""
        a, b = np.unravel_index(self.ab.argmax(), self.ab.shape)
        for _ in range(4):
            c = (self.ac[a] + self.bc[b]).argmax()
            a = (self.ab[:, b] + self.ac[:, c]).argmax()
            b = (self.ab[a] + self.bc[:, c]).argmax()
        return float(self.ab[a, b] + self.ac[a, c] + self.bc[b, c])


def last_group(n_units: int) -> int:
    """Return how many units the matrix product sums out; a prefix must end before them."""
    return min(n_units, _AT_ONCE) // 3


def _tables(fields: Array, couplings: Array, tick: Callable[[int], None]) -> Iterator[_Tables]:
    n, lower = len(fields), np.tril(couplings)
    n_fixed = max(0, n - _AT_ONCE)
    third = last_group(n)
    groups = slice(n_fixed, n - 2 * third), slice(n - 2 * third, n - third), slice(n - third, n)
    a, b, c = states = [binary_states(g.stop - g.start).astype(np.float64) for g in groups]
    in_a, in_b, in_c = groups
    for fixed in binary_states(n_fixed).astype(np.float64):
        inputs = fields + fixed @ couplings[:n_fixed]
        own = [
            s @ inputs[g] + (s @ lower[g, g] * s).sum(1)
            for s, g in zip(states, groups, strict=True)
        ]
        tables = (
            a @ couplings[in_a, in_b] @ b.T + own[0][:, None],
            a @ couplings[in_a, in_c] @ c.T + own[2],
            b @ couplings[in_b, in_c] @ c.T + own[1][:, None],
        )
        top = fixed @ fields[:n_fixed] + fixed @ lower[:n_fixed, :n_fixed] @ fixed
        for table in tables:
            largest = table.max()
            table -= largest
            top += largest
        yield _Tables(*tables, float(top))
        tick((1 << (n - n_fixed)) // ADVANTAGE)


def log_sum(fields: Array, couplings: Array, tick: Callable[[int], None]) -> float | None:
    """Return ln Σ exp(score) over all states, or None if large weights make this way unsafe."""
    chunks = [(t.top, t.sums(1).sum()) for t in _tables(fields, couplings, tick)]
    tops, sums = np.array(chunks).T
    # Kept apart from the top, which may be large enough to absorb it.
    rest = np.log(sums @ np.exp(tops - tops.max()))
    return float(tops.max() + rest) if rest > _TRUSTED else None


def promising_prefixes(
    fields: Array, couplings: Array, n_first: int, margin: float, tick: Callable[[int], None]
) -> Array:
    """Return the values of the first units under which a score may be within `margin` of the best.

    For any β > 0, ln Σ exp(β score) / β over m units lies between their best score and that plus
    m ln 2 / β. β is made as large as it can be while the best state stays clear of the floor.
    `margin` must also cover the rounding of a score.
    """
    per_prefix, uppers, reached = len(fields) - n_first, [], -math.inf
    for tables in _tables(fields, couplings, tick):
        beta = np.float64(-_TRUSTED) / (margin - tables.good_score())
        sums = tables.sums(beta).reshape(-1, (1 << per_prefix) // tables.bc.shape[1]).sum(axis=1)
        # The allowance is a million times what exp, log and the sums of positive terms can lose.
        uppers.append(tables.top + (np.log(sums) + 1e-6) / beta)
        reached = max(reached, uppers[-1].max() - (per_prefix * math.log(2) + 2e-6) / beta)
    return np.flatnonzero(~(np.concatenate(uppers) < reached - margin))
