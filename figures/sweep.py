"""The summary of a sweep: its result against each parameter that varies."""

import math
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from softdeep.figures import style
from softdeep.sweep import Range, Sweep, Values, as_cell

_COLUMNS = 3
_APART = 0.025  # Inches.
_LABELS = {"l2": "L2 strength", "eta": "η"}
_SIZES = ("layers", "hidden")


@dataclass(frozen=True)
class _Point:
    """A task's result. It is `sure` unless it is a lower bound or an estimate."""

    values: Values
    height: float
    sure: bool
    bound: float | None = None


def draw_sweep(sweep: Sweep) -> Figure:
    """Return a panel for each parameter that varies, with a mark for each task that succeeded."""
    points, label = _points(sweep)
    names = _varied(sweep, points)
    columns = 2 if len(names) == 4 else min(len(names), _COLUMNS)
    n_rows = math.ceil(len(names) / columns)
    with style.paper_style():
        figure = style.new_figure("page", 0.9 + 2.1 * n_rows)
        axes = figure.subplots(n_rows, columns, sharey=True, squeeze=False)
        for ax, name in zip(axes.flat, names, strict=False):
            laws = {v.law for v in sweep.plan.axes.get(name, []) if isinstance(v, Range)}
            _panel(ax, name, points, laws)
        for ax in axes.flat[len(names) :]:
            ax.remove()
        for ax in axes[:, 0]:
            ax.set_ylabel(label)
        joined = any("median" in str(line.get_gid()) for ax in figure.axes for line in ax.lines)
        figure.suptitle(_title(sweep, len(points)) + "; lines join medians" * joined)
        handles = _legend(points, is_count=sweep.score is None)
        figure.legend(handles=handles, loc="outside lower center", ncols=max(1, len(handles)))
    return figure


def _points(sweep: Sweep) -> tuple[list[_Point], str]:
    """Return the points, and what their heights are."""
    if (score := sweep.score) is not None:
        points = [
            _Point(task.values, float(row[score] or "nan"), row["method"] == "exact")
            for task, row in sweep.succeeded
        ]
        label = f"{score.partition('_')[0]} log-likelihood (nats)"
        return [point for point in points if math.isfinite(point.height)], label
    # The strict count on the cube can be 0, which has no logarithm.
    is_linear = any(not (row["count"] or row["lower"]).strip("0") for _, row in sweep.succeeded)

    def height(count: str) -> float:
        return float(count) if is_linear else math.log2(max(1, int(Decimal(count))))

    points = []
    for task, row in sweep.succeeded:
        bound = height(row["upper_bound"]) if "upper_bound" in row else None
        size = height(row["count"] or row["lower"])
        points.append(_Point(task.values, size, bool(row["count"]), bound))
    return points, "regions" if is_linear else r"$\log_2$ regions"


def _place(values: Values, name: str) -> Any:
    if name == "hidden units":
        return sum(values["hidden"] if "hidden" in values else values["layers"][1:])
    return values["layers"][0] if name == "visible units" else values.get(name)


def _varied(sweep: Sweep, points: list[_Point]) -> list[str]:
    axes = sweep.plan.axes
    names = ["hidden units", *["visible units"] * ("layers" in axes)]
    names += [name for name in axes if name not in ("kind", *_SIZES)]
    varied = [name for name in names if len({_place(p.values, name) for p in points} - {None}) > 1]
    if not {"hidden units", "visible units"} & set(varied):
        varied += [name for name in _SIZES if len(axes.get(name, [])) > 1]
    return varied or ["kind"]


def _panel(ax: Axes, name: str, points: list[_Point], laws: set[str]) -> None:
    points = [point for point in points if _place(point.values, name) is not None]
    places = list(dict.fromkeys(_place(point.values, name) for point in points))
    is_number = all(type(place) in (int, float) for place in places)
    position = {place: place if is_number else i for i, place in enumerate(places)}
    kinds = [kind for kind in style.MODELS if any(p.values["kind"] == kind for p in points)]
    for i, kind in enumerate(kinds):
        own = [(position[_place(p.values, name)], p) for p in points if p.values["kind"] == kind]
        # On a grid the kinds would hide each other, so they stand a little apart.
        shift = 0 if laws or name == "kind" else (2 * i + 1 - len(kinds)) * _APART
        moved = ax.transData + ScaledTranslation(shift, 0, ax.figure.dpi_scale_trans)
        for line in _series(ax, kind, own, joined=not laws):
            line.set_transform(moved)
    ax.set_xlabel(_LABELS.get(name, name.replace("_", " ")))
    if not is_number:
        texts = [as_cell(place)[-24:] for place in places]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, texts)) > 24 else {}
        ax.set_xticks(range(len(places)), texts, parse_math=False, **slant)
        ax.set_xlim(-0.5, max(len(places), 1) - 0.5)
    elif places and min(places) > 0 and ("log_uniform" in laws or max(places) > 30 * min(places)):
        ax.set_xscale("log")
    elif all(type(place) is int for place in places):
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _series(ax: Axes, kind: str, own: list[tuple[Any, _Point]], *, joined: bool) -> list[Line2D]:
    look, lines = style.MODELS[kind], []
    for sure, face in ((True, look["color"]), (False, "none")):
        if marks := [(x, p.height) for x, p in own if p.sure == sure]:
            dots: dict[str, Any] = {"linestyle": "none", "markerfacecolor": face, "alpha": 0.6}
            lines += ax.plot(*zip(*marks, strict=True), gid=f"{kind} tasks", **{**look, **dots})
    heights = defaultdict(list)
    for x, point in own:
        heights[x].append(point.height)
    if joined and len(xs := sorted(heights)) > 1:
        middles = [median(heights[x]) for x in xs]
        lines += ax.plot(xs, middles, gid=f"{kind} median", **{**look, "marker": "none"})
    if bounds := sorted({(x, p.bound) for x, p in own if p.bound is not None}):
        dashes = {"color": look["color"], "linestyle": "none", "marker": "_", "markersize": 11}
        lines += ax.plot(*zip(*bounds, strict=True), gid=f"{kind} bounds", **dashes)
    return lines


def _title(sweep: Sweep, n_shown: int) -> str:
    subject = {
        "count": "Regions of random machines",
        "search": "The most regions found",
        "train": "Trained machines",
    }[sweep.plan.job]
    if definitions := sweep.plan.axes.get("definition"):
        subject = f"{' and '.join(definitions).capitalize()} regions of random models"
    n_tasks, n_done = len(sweep.rows), len(sweep.succeeded)
    missing = [(n_tasks - n_done, "failed"), (n_done - n_shown, "have no such score")]
    remarks = " and ".join(f"{n:,} that {what}" for n, what in missing if n)
    tasks = f"{n_tasks:,} task{'s' * (n_tasks != 1)}"
    return f"{subject}: {tasks}" + f"; not shown: {remarks}" * bool(remarks)


def _legend(points: list[_Point], *, is_count: bool) -> list[Line2D]:
    kinds = {point.values["kind"] for point in points}
    looks = {style.MODEL_NAMES[k]: look for k, look in style.MODELS.items() if k in kinds}
    plain = {"color": style.INK, "linestyle": "none"}
    if not all(point.sure for point in points):
        label = "lower bound (stopped early)" if is_count else "estimate or bound"
        looks[label] = plain | {"marker": "o", "markerfacecolor": "none"}
    if any(point.bound is not None for point in points):
        looks["upper bound"] = plain | {"marker": "_", "markersize": 11}
    return [Line2D([], [], label=label, **look) for label, look in looks.items()]
