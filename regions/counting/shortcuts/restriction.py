"""Whitney numbers of an essential arrangement, by running the deletion–restriction kernel."""

import math
import time
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from flint import fmpz

from softdeep.regions.arrays import Array
from softdeep.regions.counting.core.budget import WAY_OUT, Budget
from softdeep.regions.counting.kernels import whitney as kernel
from softdeep.regions.counting.kernels.jit import N_THREADS, in_parallel
from softdeep.regions.errors import TooLargeError
from softdeep.regions.progress import report_progress

# About an hour, and 400 MB a thread.
MAX_WORK = 2e12
MAX_RESIDUES = 50_000_000
_EFFORT = 20_000_000


def whitney_numbers(rows: Array, budget: Budget) -> tuple[list[int], bool]:
    """Return the sizes of χ's coefficients, and whether they are complete or only lower bounds.

    `rows` are distinct hyperplanes (a, c) in two or more dimensions.
    """
    d = rows.shape[1] - 1
    # Hadamard: no minor exceeds the product of the longest rows' lengths.
    squared_bound = math.prod(sorted((rows * rows).sum(axis=1))[-d - 1 :])
    n_primes = (squared_bound.bit_length() // 2 + 1) // (kernel.PRIME_BITS - 1) + 1
    if d * n_primes * rows.size > MAX_RESIDUES:
        raise _refusal(rows, "more memory than is allowed")
    supply = primes()
    while (outcome := _walk(rows, list(islice(supply, n_primes)), budget)) is None:
        pass
    return outcome


def primes() -> Iterator[int]:
    """Yield the moduli, from the largest down."""
    return (n for n in count((1 << kernel.PRIME_BITS) - 1, -2) if fmpz(n).is_prime())


def _walk(rows: Array, moduli: list[int], budget: Budget) -> tuple[list[int], bool] | None:
    """Return None if these primes turn out to be unlucky."""
    walks = [walk for _ in range(N_THREADS) if (walk := kernel.new_walk(rows, moduli))]
    if not walks:
        return None
    running, done, expected = list(range(len(walks))), 0, math.inf
    forecast_at = time.monotonic() + 0.3
    while running and not budget.spent:
        outcomes = in_parallel(
            kernel.advance, [(walks[i], _EFFORT, i, len(walks)) for i in running]
        )
        if kernel.UNLUCKY in outcomes:
            return None
        running = [i for i, work in zip(running, outcomes, strict=True) if work != kernel.FINISHED]
        done += sum(work for work in outcomes if work > 0)
        if running and time.monotonic() > forecast_at:
            forecast_at, expected = math.inf, _forecast(rows, moduli)
            if expected > MAX_WORK and not budget.limited:
                raise _refusal(rows, f"about 10^{round(math.log10(expected))} steps")
        report_progress("restricting hyperplanes", min(done / expected, 0.99) if running else 1.0)
    numbers = [
        1,
        len(rows),
        *map(sum, zip(*(walk.whitney[2:].tolist() for walk in walks), strict=True)),
    ]
    for walk in walks:
        for level, size in np.argwhere(walk.independent).tolist():
            for k in range(1, size + 1):
                numbers[level + k] += int(walk.independent[level, size]) * math.comb(size, k)
    return numbers, not running


def _forecast(rows: Array, moduli: list[int], n_paths: int = 200) -> float:
    """Estimate the work from random paths down the tree (Knuth's method)."""
    walk, random = kernel.new_walk(rows, moduli[:1]), np.random.default_rng(0)
    assert walk is not None
    d, total = rows.shape[1] - 1, 0.0
    for _ in range(n_paths):
        level, size, weight = 0, len(rows), 1.0
        while size > 1 and weight < 1e200:
            pivots = np.arange(1, size)
            total += weight * kernel.work_of.py_func(pivots, d - level, len(moduli)).sum()  # type: ignore[attr-defined]
            # Later pivots have far larger subtrees, so they are followed more often.
            chances = (pivots / size) ** min(d - level, size / 2)
            chances /= chances.sum()
            pivot = int(random.choice(pivots, p=chances))
            weight /= chances[pivot - 1]
            level, size = level + 1, kernel.descend(walk, level, pivot)
    return total / n_paths + 1


def _refusal(rows: Array, need: str) -> TooLargeError:
    return TooLargeError(
        f"{len(rows):,} hyperplanes in {rows.shape[1] - 1} dimensions need {need}; {WAY_OUT}"
    )
