"""Regions at random weights, against width, depth and coupling strength."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from softdeep.figures.style import GREY, MODEL_NAMES, MODELS, panels
from softdeep.regions import Architecture, extremes, upper_bound
from softdeep.regions.typical import DRAWS, typical_count

KINDS = ("rbm", "dbm", "sdbm", "relu")
# For each panel's axis: its title, and at each place the layers and the scale of the couplings.
PANELS: dict[str, tuple[str, dict[float, tuple[tuple[int, ...], float]]]] = {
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
    "its own. The sDBM has the highest bound, yet at random it stays below the RBM."
)
_TOP = 1e5


def _bound(kind: str, layers: tuple[int, ...]) -> int:
    if kind == "relu":
        return extremes.serra_bound(layers[0], layers[1:])
    sizes = (layers[0], sum(layers[1:])) if kind == "rbm" else layers
    return int(upper_bound(Architecture(sizes, kind)))


def draw(width: str) -> Figure:
    """Draw each kind's mean count and upper bound, in a panel for each axis."""
    figure, axes = panels(width, 3, 2.9 if width == "page" else 2.2, sharey=True)
    for ax, letter, (label, (title, places)) in zip(axes, "abc", PANELS.items(), strict=True):
        for kind in KINDS:
            look, name = MODELS[kind], MODEL_NAMES[kind]
            means = [typical_count(kind, *setting) for setting in places.values()]
            heights, margins = zip(
                *((float(m.value), float(m.margin or 0)) for m in means), strict=True
            )
            pale: dict[str, Any] = look | {"marker": "", "alpha": 0.35, "linewidth": 2}
            bounds = [_bound(kind, layers) for layers, _ in places.values()]
            ax.plot(list(places), bounds, label=f"{name} bound", **pale)
            ax.plot(list(places), heights, label=f"{name} mean", linewidth=0.9, **look)
            bars: dict[str, Any] = {"fmt": "none", "ecolor": look["color"], "elinewidth": 0.9}
            ax.errorbar(list(places), heights, margins, **bars)
        ax.set(yscale="log", ylim=(2, _TOP), xlabel=label, title=f"({letter}) {title}")
        ax.set_xscale("log" if letter == "c" else "linear")
        ax.set_xticks(list(places), [f"{place:g}" for place in places])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_minor_locator(NullLocator())
    for ax in axes[:1] if width == "page" else axes:
        ax.set_ylabel("regions")
    keys = [Line2D([], [], label=MODEL_NAMES[kind], **MODELS[kind]) for kind in KINDS]
    keys.append(Line2D([], [], label="upper bound", color=GREY, linewidth=2))
    figure.legend(handles=keys, loc="outside lower center", ncols=5 if width == "page" else 3)
    return figure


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
