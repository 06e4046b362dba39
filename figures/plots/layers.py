"""A machine as a diagram of whole layers, with one link for each block of weights."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from softdeep.figures.plots.labels import LinkLabels, along
from softdeep.figures.plotted import describe
from softdeep.figures.style import BLUE, INK
from softdeep.regions import Machine
from softdeep.regions.arrays import Array, to_floats

VISIBLE_FILL = "#d9d9d9"
BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}

_HALF_WIDTH, _HALF_HEIGHT = 0.8, 0.19
_UNITS_SHOWN = 6


def draw_layers(ax: Axes, machine: Machine, label: Callable[[int, int], str] | None = None) -> None:
    """Draw each layer as a bar. A link carries its weights' size, or else ``label(k, l)``."""
    sizes = {pair: _root_mean_square(w) for pair, w in machine.weights.items() if w.any()}
    curves, texts = [_curve(k, l) for k, l in sizes], []
    for ((k, l), size), curve in zip(sizes.items(), curves, strict=True):
        link = PathPatch(Path(curve, [Path.MOVETO, Path.CURVE3, Path.CURVE3]), fill=False)
        link.set(color=BLUE, linewidth=0.3 + 4 * size / (max(sizes.values()) or 1))
        link.set_gid(f"link-{k}-{l}")
        describe(link, [f"layer {l} to layer {k}"], [size])
        ax.add_artist(link)
        (x, y), text = along(curve, np.array([0.5]))[0], label(k, l) if label else f"{size:.3g}"
        if k - l == 1:
            ax.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", size="small")
        else:
            texts.append(ax.text(x, y, text, ha="center", va="center", size="small", bbox=BACKING))
    skips = [curve for (k, l), curve in zip(sizes, curves, strict=True) if k - l > 1]
    bars = np.array(
        [(x, k) for k in range(len(machine.layers)) for x in (-_HALF_WIDTH, _HALF_WIDTH)]
    )
    ax.add_artist(LinkLabels(skips, texts, bars, 6))
    for k, n_units in enumerate(machine.layers):
        _draw_bar(ax, k, n_units)
    reach = max([_HALF_WIDTH, *(abs(along(c, np.array([0.5]))[0, 0]) for c in curves)]) + 0.35
    ax.set(xlim=(-reach, reach), ylim=(-0.3, len(machine.layers) - 0.7))
    ax.set_axis_off()


def _root_mean_square(block: Array) -> float:
    sizes = abs(to_floats(block))
    return float(sizes.max() * np.sqrt(((sizes / (sizes.max() or 1)) ** 2).mean()))


def _curve(k: int, l: int) -> Array:
    side = 0 if k - l == 1 else -1 if l % 2 == 0 else 1
    x = side * _HALF_WIDTH
    return np.array([[x, l], [x + side * 0.95 * (k - l - 1), (k + l) / 2], [x, k]])


def _draw_bar(ax: Axes, k: int, n_units: int) -> None:
    corner, name = (-_HALF_WIDTH, k - _HALF_HEIGHT), f"$h^{{{k}}}$" if k else "$v$"
    look = {"facecolor": "white" if k else VISIBLE_FILL, "edgecolor": INK, "linewidth": 0.8}
    ax.add_artist(Rectangle(corner, 2 * _HALF_WIDTH, 2 * _HALF_HEIGHT, zorder=2, **look))  # type: ignore[arg-type]
    if n_units > _UNITS_SHOWN:
        ax.text(0, k, f"{name}: {n_units:,} units", ha="center", va="center")
        return
    x = _HALF_WIDTH * (np.linspace(-0.65, 1, n_units + 2)[1:-1])
    ax.scatter(x, [k] * n_units, s=40, c="white", edgecolors=INK, linewidths=0.7, zorder=3)
    ax.text(-0.68 * _HALF_WIDTH, k, name, ha="center", va="center")
