"""Regions at random weights, against width, depth and coupling strength."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from softdeep.figures.style import GREY, MODEL_NAMES, MODELS, new_figure
from softdeep.regions import Architecture, extremes, upper_bound
from softdeep.regions.typical import DRAWS, typical_count

_Setting = tuple[tuple[int, ...], float]

KINDS = ("rbm", "dbm", "sdbm", "relu")
# For each panel's axis: its title, and at each place the layers and the scale of the couplings.
PANELS: dict[str, tuple[str, dict[float, _Setting]]] = {
    "width": ("2 hidden layers", {n: ((2, n, n), 1) for n in (2, 4, 8, 12)}),
    "depth": ("layers of 4", {n: ((2, *[4] * n), 1) for n in (1, 2, 3, 4, 5)}),
    "coupling strength": ("2 layers of 8", {c: ((2, 8, 8), c) for c in (0.1, 1, 3, 10, 30)}),
}
TITLE = "Regions at random weights"
CAPTION = (
    f"Regions on the plane of two inputs. Marks are means of {DRAWS} exact counts, with 95% "
    "intervals, for Gaussian weights scaled by fan-in. The RBM has all the hidden units in one "
    "layer, and the ReLU network's regions are activation regions. In (c), every weight between "
    "hidden units is multiplied. Pale lines are upper bounds on the maximum; a random RBM attains "
    "its own. Each mean is also shown divided by the RBM's count. The sDBM has the highest bound, "
    "yet at random it does not pass the RBM."
)
_TOP = 1e5


def _bound(kind: str, layers: tuple[int, ...]) -> int:
    if kind == "relu":
        return extremes.serra_bound(layers[0], layers[1:])
    sizes = (layers[0], sum(layers[1:])) if kind == "rbm" else layers
    return int(upper_bound(Architecture(sizes, kind)))


def draw(width: str) -> Figure:
    """Draw each kind's mean count with its upper bound, and as a share of the RBM's count."""
    is_page = width == "page"
    figure = new_figure(width, 4.1 if is_page else 5.2)
    grid = figure.subplots(2, 3, sharex="col", sharey="row") if is_page else figure.subplots(3, 2).T
    for counts, shares, letter, label in zip(*grid, "abc", PANELS, strict=True):
        title, places = PANELS[label]
        _draw_kinds(counts, shares, places)
        counts.set(yscale="log", ylim=(2, _TOP), title=f"({letter}) {title}")
        shares.set_ylim(0, 1.25)
        for ax, measure in ((counts, "regions"), (shares, "ratio to the RBM")):
            ax.set_xscale("log" if letter == "c" else "linear")
            ax.set_xticks(list(places), [f"{place:g}" for place in places])
            ax.minorticks_off()
            ax.set_xlabel("" if is_page and ax is counts else label)
            ax.set_ylabel("" if is_page and letter != "a" else measure)
    keys = [Line2D([], [], label=MODEL_NAMES[kind], **MODELS[kind]) for kind in KINDS]
    keys.append(Line2D([], [], label="upper bound", color=GREY, linewidth=2))
    figure.legend(handles=keys, loc="outside lower center", ncols=5 if is_page else 3)
    return figure


def _draw_kinds(counts: Axes, shares: Axes, places: dict[float, _Setting]) -> None:
    across = list(places)
    rbm = np.array([float(typical_count("rbm", *setting).value) for setting in places.values()])
    for kind in KINDS:
        look: dict[str, Any] = MODELS[kind] | {"linewidth": 0.9, "markersize": 3}
        means = [typical_count(kind, *setting) for setting in places.values()]
        heights, margins = np.array([(float(m.value), float(m.margin or 0)) for m in means]).T
        bounds = [_bound(kind, layers) for layers, _ in places.values()]
        pale: dict[str, Any] = look | {"marker": "", "alpha": 0.35, "linewidth": 2}
        counts.plot(across, bounds, label=f"{MODEL_NAMES[kind]} bound", **pale)
        for ax, unit, name in ((counts, 1, "mean"), (shares, rbm, "ratio")):
            ax.plot(across, heights / unit, label=f"{MODEL_NAMES[kind]} {name}", **look)
            ax.vlines(
                across,
                (heights - margins) / unit,
                (heights + margins) / unit,
                look["color"],
                linewidth=0.9,
            )


def table() -> tuple[list[str], list[list[str]]]:
    """Return the numbers of the figure."""
    settings = dict.fromkeys(s for _, places in PANELS.values() for s in places.values())
    return ["layers", "couplings", *(MODEL_NAMES[kind] for kind in KINDS), "sDBM bound"], [
        [
            ",".join(map(str, layers)),
            f"{scale:g}",
            *(str(typical_count(kind, layers, scale)) for kind in KINDS),
            str(_bound("sdbm", layers)),
        ]
        for layers, scale in settings
    ]
