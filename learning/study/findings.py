"""What a study found, in sentences. Each is computed; none presumes which way it came out."""

from collections.abc import Iterable, Iterator

import numpy as np

from softdeep.learning.study.comparisons import Comparison, comparisons, correlations
from softdeep.learning.study.results import Cell, Study
from softdeep.learning.study.tables import deepest, mean_weight_size


def findings(study: Study) -> list[str]:
    """Return a sentence or two for each question of the study."""
    versus = [_versus(question, pairs) for question, pairs in comparisons(study).items()]
    others = _regions, _gap, _weights, _ais, _gradients, _mixing
    return [*versus, *(finding(study) for finding in others)]


def _span(values: Iterable[float | None], style: str) -> str:
    known = sorted(value for value in values if value is not None)
    if not known:
        return "undefined"
    return " to ".join(dict.fromkeys(format(value, style) for value in (known[0], known[-1])))


def _versus(question: str, pairs: list[Comparison]) -> str:
    signs = [pair.sign for pair in pairs]
    differences = _span((pair.difference for pair in pairs), "+.3f")
    if len(pairs) == 1:
        verdict = {1: "better", -1: "worse", 0: "not told apart from it"}[signs[0]]
        outcome = f"{verdict} ({differences} ± {pairs[0].margin:.3f} nats a row)"
    else:
        outcome = (
            f"better in {signs.count(1)} of {len(pairs)} comparisons, worse in {signs.count(-1)} "
            f"and not told apart in {signs.count(0)} ({differences} nats a row)"
        )
    return f"Against {question}, the sDBM with soft-deep L2 is {outcome}."


def _regions(study: Study) -> str:
    found = [correlations(cells, "regions_on_planes") for cells in study.groups.values()]
    machines, others, seeds = (_span(level, "+.2f") for level in zip(*found, strict=True))
    return (
        f"The rank correlation of regions on planes with test likelihood is {machines} across "
        f"the machines of a group, {others} without the DBMs, and {seeds} across the seeds of one "
        "machine."
    )


def _gap(study: Study) -> str:
    gaps = _span((cell.values("gap").mean() for cell in study.cells), ".2f")
    return f"On test rows the hard minimum F̂ lies {gaps} nats above the free energy F."


def _weights(study: Study) -> str:
    depth = max(study.design.depths)
    top = f"{depth},{depth - 1}"

    def ratios(*, soft_deep: bool) -> Iterator[float]:
        for _, cell in deepest(study):
            if cell.variant.kind == "sdbm" and bool(cell.variant.eta) == soft_deep:
                yield mean_weight_size(cell, top) / mean_weight_size(cell, "1,0")

    return (
        f"In an sDBM of depth {depth}, Algorithm 1 makes block ({top}) {2 ** (2 * depth - 3)} "
        f"times as large as block (1,0). Trained, it is {_span(ratios(soft_deep=True), '.2f')} "
        f"times as large with soft-deep L2, and {_span(ratios(soft_deep=False), '.2f')} with "
        "plain L2."
    )


def _ais(study: Study) -> str:
    trials = [trial for cell in study.cells for trial in cell.trials]
    errors = np.abs([trial.ais_error for trial in trials])
    return (
        f"AIS with {study.design.ais_steps:,} steps misses the exact log Z by "
        f"{np.median(errors):.3f} nats in the median and {errors.max():.3f} at worst; its 3σ "
        f"interval holds it for {sum(t.ais_covers for t in trials)} of {len(trials)} machines."
    )


def _gradients(study: Study) -> str:
    def ratios(kind: str, measure: str) -> str:
        sizes = (c.values(measure).mean(0) for _, c in deepest(study) if c.variant.kind == kind)
        return _span((size[-1] / size[0] for size in sizes), ".2g")

    return (
        f"At the start the top layer's gradient is {ratios('dbm', 'first_gradient')} times the "
        f"first layer's in the deepest DBM, and {ratios('sdbm', 'first_gradient')} times in the "
        f"sDBM. Early in training it is {ratios('dbm', 'early_gradient')} and "
        f"{ratios('sdbm', 'early_gradient')} times."
    )


def _mixing(study: Study) -> str:
    def time(cell: Cell) -> float:
        return float(cell.values("mixing_time").mean())

    pairs = comparisons(study)["the DBM of equal hidden units"]
    # Of a chain that is too short only a lower bound is known, and a ratio of those says nothing.
    ratios = [
        time(pair.first) / time(pair.second)
        for pair in pairs
        if all(cell.values("mixing_settled").all() for cell in (pair.first, pair.second))
    ]
    if not ratios:
        return (
            "The chains mix too slowly for the sDBM's and the DBM's autocorrelation to be compared."
        )
    return (
        f"The sDBM's autocorrelation time is {_span(ratios, '.2f')} times that of the DBM of equal "
        f"hidden units, in the {len(ratios)} of {len(pairs)} comparisons where chains mixed well "
        "enough to measure both."
    )
