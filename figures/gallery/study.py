"""The figures of the study: a panel for each data set and size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from softdeep.figures import style
from softdeep.learning import Study, run_study
from softdeep.learning.study import (
    QUICK,
    Cell,
    StudyTable,
    correlation_table,
    finished,
    gradient_table,
    machine_table,
    mean_weight_size,
    weight_table,
)

_FAMILIES = {
    "RBM": style.KINDS["rbm"],
    "DBM": style.KINDS["dbm"],
    "sDBM": style.KINDS["sdbm"],
    "sDBM, soft-deep L2": style.SERIES[3],
}


@cache
def quick_study() -> Study:
    """Return the quick study, which is run once for all its figures and tables."""
    return run_study(quick=True)


def chosen_study(study: Study | None) -> Study:
    """Return `study` if it is finished, or the quick one for None."""
    return quick_study() if study is None else finished(study)


def _series(cells: list[Cell]) -> list[tuple[str, list[Cell], dict[str, Any]]]:
    """Return the cells of each family with their look; those of equal parameters are hollow."""
    found = []
    for is_matched in (False, True):
        for family, look in _FAMILIES.items():
            chosen = [
                cell
                for cell in cells
                if cell.variant.family == family and bool(cell.variant.matched) == is_matched
            ]
            label = family + ", as many parameters as the sDBM" * is_matched
            hollow = {"markerfacecolor": "white", "linestyle": "none"} if is_matched else {}
            found += [(label, chosen, look | hollow)] * bool(chosen)
    return found


def _likelihood(ax: Axes, cells: list[Cell]) -> None:
    series = _series(cells)
    for i, (label, chosen, look) in enumerate(series):
        # A small shift keeps the bars of one depth apart.
        shift = 0.06 * (i - (len(series) - 1) / 2)
        depths = [(cell.variant.matched or cell.variant.depth) + shift for cell in chosen]
        scores = [cell.values("test") for cell in chosen]
        means, spreads = [s.mean() for s in scores], [s.std(ddof=1) for s in scores]
        ax.errorbar(depths, means, spreads, label=label, elinewidth=0.7, **look)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="hidden layers", ylabel="test log-likelihood")


def _regions(ax: Axes, cells: list[Cell]) -> None:
    for label, chosen, look in _series(cells):
        trials = [trial for cell in chosen for trial in cell.trials]
        counts, scores = [t.regions_on_planes for t in trials], [t.test for t in trials]
        ax.plot(counts, scores, label=label, **look)[0].set_linestyle("none")
    ax.set(xlabel="regions on a plane through test rows", ylabel="test log-likelihood")


def _gradients(ax: Axes, cells: list[Cell]) -> None:
    for cell in cells:
        if cell.trials[0].first_gradient and (cell.variant.kind == "dbm" or cell.variant.eta):
            layers, family = range(1, cell.variant.depth + 1), cell.variant.family
            first, early = (cell.values(f"{w}_gradient").mean(axis=0) for w in ("first", "early"))
            faint = _FAMILIES[family] | {"markerfacecolor": "white", "linestyle": ":"}
            ax.semilogy(layers, first, label=f"{family}, at the start", **faint)
            ax.semilogy(layers, early, label=f"{family}, early in training", **_FAMILIES[family])
            ax.set_xticks(layers)
    ax.set(xlabel="hidden layer", ylabel="exact gradient (rms)")


def _weights(ax: Axes, cells: list[Cell]) -> None:
    for cell in cells:
        if cell.trials[0].first_gradient and cell.variant.kind == "sdbm":
            pairs, family = list(cell.trials[0].weight_sizes), cell.variant.family
            sizes = [mean_weight_size(cell, pair) for pair in pairs]
            ax.plot(sizes, label=family, **_FAMILIES[family])[0].set_linestyle("none")
            ax.set_xticks(range(len(pairs)), pairs)
    ax.set(xlabel="pair of layers", ylabel="weight (rms)", ylim=(0, 1.05 * ax.get_ylim()[1]))


@dataclass(frozen=True)
class StudyFigure:
    """A figure of any study, with its title, caption and table."""

    title: str
    caption: str
    panel: Callable[[Axes, list[Cell]], None]
    table: Callable[[Study], StudyTable]

    def draw(self, study: Study, width: str = "page") -> Figure:
        """Return the figure, at the width of a ``"page"`` or a ``"column"``."""
        groups, design = study.groups, study.design
        effort = f"{design.seeds} seeds of {design.updates:,} updates; binarization: none"
        is_quick = design.groups == QUICK.groups
        columns = min(len(groups), 2 if width == "page" else 1)
        rows = -(-len(groups) // columns)
        with style.paper_style():
            figure = style.new_figure(width, (2.2 if rows <= 2 else 1.9) * rows + 0.8)
            figure.suptitle("Quick study, " * is_quick + effort, size="small")
            for place, (group, cells) in enumerate(groups.items(), start=1):
                ax = figure.add_subplot(rows, columns, place)
                self.panel(ax, cells)
                ax.set_title(group, parse_math=False)
            handles, labels = ax.get_legend_handles_labels()
            across = (
                max(2, len(labels) // 2) if width == "page" else 1 + (max(map(len, labels)) < 25)
            )
            figure.legend(handles, labels, loc="outside lower center", ncols=across)
        return figure


FIGURES = {
    "study-likelihood": StudyFigure(
        "Likelihood by architecture and depth",
        "Exact test log-likelihood in nats a row: the mean and standard deviation over seeds. "
        "Every machine has the same number of hidden units, except that a hollow one has as many "
        "parameters as the sDBM of that depth.",
        _likelihood,
        machine_table,
    ),
    "study-regions": StudyFigure(
        "Regions against likelihood",
        "Each point is one trained machine: its exact test log-likelihood, and its mean exact "
        "number of regions on five planes, each through three test rows.",
        _regions,
        correlation_table,
    ),
    "study-gradients": StudyFigure(
        "The gradient by layer",
        "The root mean square of the exact, centred gradient of each hidden layer's links to "
        "lower layers, at the start and after a twentieth of the updates (section 4).",
        _gradients,
        gradient_table,
    ),
    "study-weights": StudyFigure(
        "Trained weights by pair of layers",
        "The root mean square weight of each block of the deepest sDBM. In Algorithm 1 each step "
        "up in either layer of a pair doubles it, from layer 1 on (section 4.1).",
        _weights,
        weight_table,
    ),
}
