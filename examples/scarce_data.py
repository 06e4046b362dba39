"""Does soft-deep L2 beat plain L2 where an sDBM needs regularising?

    python examples/scarce_data.py

Each repeat draws a few of NLTCS's training rows. On those, each η gets the same strengths to try,
and keeps the best on validation data. Every likelihood is exact. results/study.md has the results.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from softdeep import learning, regions

SHAPES = ((9, 9), (5, 5, 4, 4))
# Plain L2, and then the ends and the middle of the range that the paper searches.
ETAS = (0.0, 0.5, 2.0, 3.5)
L2S = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
ROWS, REPEATS = 100, 8
SETTINGS = learning.Settings(updates=4_000, positive_sweeps=1, negative_sweeps=2, learning_rate=0.3)
HEADER = "| Hidden layers | η | L2 chosen | Test | Against plain L2 |\n|---|---|---|---|---|"


class Outcome(NamedTuple):
    """The strength that did best on validation data, and its test log-likelihood."""

    l2: float
    test: float


def tuned(data: learning.Dataset, hidden: Sequence[int], eta: float, seed: int) -> Outcome:
    """Train on the rows that `seed` draws, once with each strength."""
    rows = np.random.default_rng(seed).permutation(data.train)[:ROWS]
    machines = {
        l2: learning.train(
            rows, hidden, preset=SETTINGS, l2=l2, eta=eta, record_every=SETTINGS.updates, rng=seed
        ).machine
        for l2 in L2S
    }

    def score(l2: float, split: str) -> float:
        return learning.evaluate(machines[l2], data, split=split, method="exact").log_likelihood

    best = max(L2S, key=lambda l2: score(l2, "valid"))
    return Outcome(best, score(best, "test"))


def paired(first: Sequence[Outcome], second: Sequence[Outcome]) -> str:
    """Return the mean lead of `first`, with the margin of its 95% interval."""
    leads = np.array([a.test - b.test for a, b in zip(first, second, strict=True)])
    return f"{leads.mean():+.3f} ± {stats.t.ppf(0.975, len(leads) - 1) * stats.sem(leads):.3f}"


def table_rows(data: learning.Dataset, hidden: Sequence[int]) -> Iterator[str]:
    """Yield a line of the Markdown table for each η."""
    name, outcomes = "-".join(map(str, hidden)), {}
    for eta in ETAS:
        found = outcomes[eta] = [tuned(data, hidden, eta, seed) for seed in range(REPEATS)]
        l2s, tests = zip(*found, strict=True)
        chosen = " to ".join(dict.fromkeys(f"{end(l2s):g}" for end in (min, max)))
        lead = paired(found, outcomes[0.0]) if eta else ""
        yield f"| {name} | {eta:g} | {chosen} | {np.mean(tests):.3f} | {lead} |"


def main() -> None:
    """Print the table as it is computed."""
    data = learning.load_data("nltcs")
    print(HEADER)
    for hidden in SHAPES:
        for row in table_rows(data, hidden):
            print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except regions.SoftdeepError as error:
        sys.exit(f"error: {error}")
