"""The results of a study as tables."""

from collections.abc import Iterator

from softdeep.learning.study.comparisons import REGION_MEASURES, comparisons, correlations
from softdeep.learning.study.results import Cell, Study, StudyTable

_MAIN = ("Machine", "Parameters", "Rate", "L2", "Test", "± sd", "Rows", "Segments", "Planes")
_MAIN_END = ("F̂ − F", "AIS error", "τ")


def tables(study: Study) -> list[StudyTable]:
    """Return a table for each group, and then those that look across the groups."""
    main = [
        StudyTable(group, _MAIN + _MAIN_END, tuple(map(_main_row, cells)))
        for group, cells in study.groups.items()
    ]
    across = _differences, correlation_table, weight_table, gradient_table
    return [*main, *(table(study) for table in across)]


def machine_table(study: Study) -> StudyTable:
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


def _differences(study: Study) -> StudyTable:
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


def correlation_table(study: Study) -> StudyTable:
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


def deepest(study: Study) -> Iterator[tuple[str, Cell]]:
    """Yield the deepest machines of equal hidden units, each with the title of its group."""
    for group, cells in study.groups.items():
        yield from ((group, cell) for cell in cells if cell.trials[0].first_gradient)


def mean_weight_size(cell: Cell, pair: str) -> float:
    """Return the root mean square weight of a block such as ``"2,0"``, averaged over seeds."""
    return sum(trial.weight_sizes[pair] for trial in cell.trials) / len(cell.trials)


def weight_table(study: Study) -> StudyTable:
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


def gradient_table(study: Study) -> StudyTable:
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
