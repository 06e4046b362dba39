"""Pairs of machines that differ in one respect, and the statistics that compare them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softdeep.learning.study.results import Cell, Study
from softdeep.regions.arrays import Array

REGION_MEASURES = {
    "regions_on_data": "over the test rows",
    "regions_on_segments": "on segments",
    "regions_on_planes": "on planes",
}


@dataclass(frozen=True)
class Comparison:
    """The first cell's mean test log-likelihood less the second's, and its 95% margin."""

    question: str
    group: str
    first: Cell
    second: Cell

    @property
    def difference(self) -> float:
        """In nats a row."""
        return float(self.first.values("test").mean() - self.second.values("test").mean())

    @property
    def margin(self) -> float:
        """Half the width of Welch's interval, from the scatter over seeds."""
        from scipy.special import stdtrit  # Slow to import, and needed only here.

        samples = self.first.values("test"), self.second.values("test")
        variances = [float(sample.var(ddof=1)) / len(sample) for sample in samples]
        if not sum(variances):
            return 0.0
        spread = sum(v**2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
        return float(stdtrit(sum(variances) ** 2 / spread, 0.975)) * math.sqrt(sum(variances))

    @property
    def sign(self) -> int:
        """1 if the first is better, −1 if it is worse, and 0 if the interval holds zero."""
        return int(np.sign(self.difference)) * (abs(self.difference) > self.margin)


def _rivals(sdbm: Cell, cells: list[Cell]) -> Iterator[tuple[str, Cell]]:
    depth = sdbm.variant.depth
    for cell in cells:
        other, name = cell.variant, f"the {cell.variant.family}"
        if other.matched == depth:
            yield f"{name} of equal parameters", cell
        elif other.matched is not None:
            continue
        elif other.kind == "rbm" or (other.kind == "dbm" and other.depth == depth):
            yield f"{name} of equal hidden units", cell
        elif other.kind == "sdbm" and not other.eta and other.depth == depth:
            yield "the same sDBM with plain L2", cell
        elif other.eta and other.depth == depth - 1:
            yield "the same units in one layer fewer", cell


def comparisons(study: Study) -> dict[str, list[Comparison]]:
    """Return each soft-deep sDBM against each of its rivals, by the kind of rival."""
    found: dict[str, list[Comparison]] = {}
    for group, cells in study.groups.items():
        for sdbm in (cell for cell in cells if cell.variant.eta):
            for question, rival in _rivals(sdbm, cells):
                found.setdefault(question, []).append(Comparison(question, group, sdbm, rival))
    return found


def rank_correlation(first: Array, second: Array) -> float | None:
    """Return Spearman's ρ within columns, pooled over them; None if either side never varies."""
    from scipy.stats import rankdata  # Slow to import, and needed only here.

    a, b = (rankdata(values, axis=0) - (len(values) + 1) / 2 for values in (first, second))
    scale = math.sqrt((a * a).sum() * (b * b).sum())
    return float((a * b).sum() / scale) if scale else None


def correlations(cells: list[Cell], measure: str) -> tuple[float | None, ...]:
    """Return ρ between a measure and the test likelihood, at three levels.

    They are: across the means of all machines, across those but the DBMs, and across the seeds of
    each machine.
    """
    counts, scores = (np.array([cell.values(m) for cell in cells]) for m in (measure, "test"))
    kept = [cell.variant.kind != "dbm" for cell in cells]
    return (
        rank_correlation(counts.mean(axis=1), scores.mean(axis=1)),
        rank_correlation(counts[kept].mean(axis=1), scores[kept].mean(axis=1)),
        rank_correlation(counts.T, scores.T),
    )
