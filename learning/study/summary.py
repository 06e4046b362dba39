"""A study's results as comparisons, tables and sentences. None presumes how they came out."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from softdeep.files import Array
from softdeep.learning.study.design import Cell, Results, StudyTable

REGION_MEASURES = {
    "regions_on_data": "over the test rows",
    "regions_on_segments": "on segments",
    "regions_on_planes": "on planes",
}
_MAIN = ("Machine", "Parameters", "Rate", "L2", "Test", "± sd", "Rows", "Segments", "Planes")
_MAIN_END = ("F̂ − F", "AIS error", "τ")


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
        from scipy.stats import ttest_ind  # Slow to import.

        samples = self.first.values("test"), self.second.values("test")
        # SciPy warns of a sample without scatter, and has no interval for two.
        with warnings.catch_warnings(action="ignore"):
            low, high = ttest_ind(*samples, equal_var=False).confidence_interval()
        return float(np.nan_to_num(high - low)) / 2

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


def comparisons(study: Results) -> dict[str, list[Comparison]]:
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


def tables(study: Results) -> list[StudyTable]:
    """Return a table for each group, and then those that look across the groups."""
    main = [
        StudyTable(group, _MAIN + _MAIN_END, tuple(map(_main_row, cells)))
        for group, cells in study.groups.items()
    ]
    across = _differences, correlation_table, weight_table, gradient_table
    return [*main, *(table(study) for table in across)]


def machine_table(study: Results) -> StudyTable:
    """Return the tables of all the groups as one."""
    rows = ((group, *_main_row(cell)) for group, cells in study.groups.items() for cell in cells)
    return StudyTable("Every machine", ("Group", *_MAIN, *_MAIN_END), tuple(rows))


def _main_row(cell: Cell) -> tuple[str, ...]:
    test = cell.values("test")
    is_settled = cell.values("mixing_settled").all()
    return (
        cell.variant.label,
        str(cell.variant.architecture.n_parameters),
        *(f"{value:g}" for value in cell.chosen),
        f"{test.mean():.3f}",
        f"{test.std(ddof=1):.3f}",
        *(f"{cell.values(measure).mean():.1f}" for measure in REGION_MEASURES),
        f"{cell.values('gap').mean():.2f}",
        f"{abs(cell.values('ais_error')).max():.3f}",
        "≥ " * (not is_settled) + f"{cell.values('mixing_time').mean():.1f}",
    )


def _differences(study: Results) -> StudyTable:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    questions = comparisons(study)
    for question, found in questions.items():
        for pair in found:
            row = rows.setdefault((pair.group, str(pair.first.variant.depth)), {})
            row[question] = f"{pair.difference:+.3f} ± {pair.margin:.3f}"
    return StudyTable(
        "Test log-likelihood of the sDBM with soft-deep L2, less that of each rival (95% margins)",
        ("Group", "Depth", *(question.removeprefix("the ") for question in questions)),
        tuple((*key, *(row.get(q, "") for q in questions)) for key, row in rows.items()),
    )


def correlation_table(study: Results) -> StudyTable:
    """Return how well each count of regions predicts the likelihood."""
    rows = (
        (group, where, *("" if r is None else f"{r:+.2f}" for r in correlations(cells, measure)))
        for group, cells in study.groups.items()
        for measure, where in REGION_MEASURES.items()
    )
    return StudyTable(
        "Rank correlation of the region count with the test log-likelihood",
        ("Group", "Regions", "Across machines", "Without the DBMs", "Across seeds"),
        tuple(rows),
    )


def deepest(study: Results) -> Iterator[tuple[str, Cell]]:
    """Yield the deepest machines of equal hidden units, each with the title of its group."""
    for group, cells in study.groups.items():
        yield from ((group, cell) for cell in cells if cell.trials[0].first_gradient)


def mean_weight_size(cell: Cell, pair: str) -> float:
    """Return the root mean square weight of a block such as ``"2,0"``, averaged over seeds."""
    return sum(trial.weight_sizes[pair] for trial in cell.trials) / len(cell.trials)


def weight_table(study: Results) -> StudyTable:
    """Return the size of each block in the deepest machines."""
    pairs = [f"{k},{l}" for k in range(max(study.design.depths) + 1) for l in range(k)]

    def size(cell: Cell, pair: str) -> str:
        is_linked = pair in cell.trials[0].weight_sizes
        return f"{mean_weight_size(cell, pair):.2f}" if is_linked else ""

    return StudyTable(
        "Root mean square weight by pair of layers, in the deepest machines",
        ("Group", "Machine", *pairs),
        tuple(
            (group, cell.variant.label, *(size(cell, pair) for pair in pairs))
            for group, cell in deepest(study)
        ),
    )


def gradient_table(study: Results) -> StudyTable:
    """Return the size of each layer's gradient in the deepest machines."""
    layers = [f"Layer {k + 1}" for k in range(max(study.design.depths))]
    return StudyTable(
        "Root mean square exact gradient of each layer's links to lower layers",
        ("Group", "Machine", "When", *layers),
        tuple(
            (group, cell.variant.family, when, *(f"{g:.1e}" for g in cell.values(name).mean(0)))
            for group, cell in deepest(study)
            if cell.variant.kind == "dbm" or cell.variant.eta
            for when, name in (("at the start", "first_gradient"), ("early", "early_gradient"))
        ),
    )


def findings(study: Results) -> list[str]:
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


def _regions(study: Results) -> str:
    found = [correlations(cells, "regions_on_planes") for cells in study.groups.values()]
    machines, others, seeds = (_span(level, "+.2f") for level in zip(*found, strict=True))
    return (
        f"The rank correlation of regions on planes with test likelihood is {machines} across "
        f"the machines of a group, {others} without the DBMs, and {seeds} across the seeds of one "
        "machine."
    )


def _gap(study: Results) -> str:
    gaps = _span((cell.values("gap").mean() for cell in study.cells), ".2f")
    return f"On test rows the hard minimum F̂ lies {gaps} nats above the free energy F."


def _weights(study: Results) -> str:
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


def _ais(study: Results) -> str:
    trials = [trial for cell in study.cells for trial in cell.trials]
    errors = np.abs([trial.ais_error for trial in trials])
    return (
        f"AIS with {study.design.ais_steps:,} steps misses the exact log Z by "
        f"{np.median(errors):.3f} nats in the median and {errors.max():.3f} at worst; its 3σ "
        f"interval holds it for {sum(t.ais_covers for t in trials)} of {len(trials)} machines."
    )


def _gradients(study: Results) -> str:
    def ratios(kind: str, measure: str) -> str:
        sizes = (c.values(measure).mean(0) for _, c in deepest(study) if c.variant.kind == kind)
        return _span((size[-1] / size[0] for size in sizes), ".2g")

    return (
        f"At the start the top layer's gradient is {ratios('dbm', 'first_gradient')} times the "
        f"first layer's in the deepest DBM, and {ratios('sdbm', 'first_gradient')} times in the "
        f"sDBM. Early in training it is {ratios('dbm', 'early_gradient')} and "
        f"{ratios('sdbm', 'early_gradient')} times."
    )


def _mixing(study: Results) -> str:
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
