"""A machine as a diagram: of single units or, if they are too many, of whole layers."""

from collections.abc import Callable, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from softdeep import regions
from softdeep.figures.export import describe
from softdeep.figures.plots.labels import LinkLabels, along
from softdeep.figures.plots.look import PLAIN, Keywords, Look
from softdeep.figures.plots.section import floats
from softdeep.figures.style import BLUE, INK, VERMILION, axes_or_new
from softdeep.files import Array, TooLargeError
from softdeep.regions import Machine
from softdeep.regions.arrays import to_floats
from softdeep.regions.display import number_text
from softdeep.regions.machines import check_machine

MAX_UNITS = 120
MAX_LAYERS = 12
_LABELLED_EDGES = 12
Unit = tuple[int, int]
VISIBLE_FILL = "#d9d9d9"
BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
_HALF_WIDTH, _HALF_HEIGHT = 0.8, 0.19
_UNITS_SHOWN = 6
_BESIDE_A_LINK: Keywords = {"verticalalignment": "center", "fontsize": "small"}
_ON_A_LINK: Keywords = {**_BESIDE_A_LINK, "horizontalalignment": "center", "bbox": BACKING}


def plot_network(
    machine: Machine, *, ax: Axes | None = None, labels: bool | Keywords = True, **line: Any
) -> Axes:
    """Draw the layers from the visible one up, with their weights, and return the axes.

    Positive weights are solid and blue, negative ones dashed and red, and larger ones thicker.
    A machine with few weights has each written on its link. One with over 120 units is drawn as
    whole layers, with the root mean square of the weights between each pair.

    Parameters
    ----------
    machine, ax
        Any machine, and the axes to draw on; by default new ones.
    labels
        False for no numbers on the links, or their text properties.
    **line
        Line properties for all links, such as `color`, `lw` and `alpha`.

    Returns
    -------
    Axes
        Those that were drawn on.
    """
    check_machine(machine)
    look = Look.of(line, labels=labels)
    by_layers = sum(machine.layers) > MAX_UNITS
    if by_layers and len(machine.layers) > MAX_LAYERS:
        raise TooLargeError(
            f"a diagram shows up to {MAX_UNITS} units or up to {MAX_LAYERS} layers, got "
            f"{sum(machine.layers):,} units in {len(machine.layers):,} layers"
        )
    ax = axes_or_new(ax)
    if by_layers:
        draw_layers(ax, machine, look=look)
        ax.set_title("root mean square weights")
    else:
        draw_network(ax, machine, look=look)
    return ax


def draw_network(
    ax: Axes,
    machine: Machine,
    *,
    order: Sequence[int] | None = None,
    spacing: float = 1,
    radius: float | None = None,
    labelled_up_to: int = _LABELLED_EDGES,
    largest: float = 0,
    look: Look = PLAIN,
) -> None:
    """Draw every unit and link. `order` lists the layers from the bottom; `radius` is in points.

    Diagrams with the same `largest` weight, if none has a larger, share one scale of widths.
    """
    graph, levels = regions.to_networkx(machine), list(order or range(len(machine.layers)))
    places = {
        (k, i): np.array([spacing * (i - (machine.layers[k] - 1) / 2), levels.index(k)])
        for k, i in graph
    }
    edges = list(graph.edges(data="weight"))
    sizes, curves = abs(floats([weight for _, _, weight in edges])), _curves(graph, places)
    heaviest = 1.8 if len(edges) <= 60 else 0.6
    for (first, second, weight), size, curve in zip(edges, sizes, curves, strict=True):
        link = PathPatch(Path(curve, [Path.MOVETO, Path.CURVE3, Path.CURVE3]), fill=False)
        link.set_linewidth(
            heaviest * (0.25 + np.sqrt(size / sizes.max(initial=largest) if size else 0))
        )
        link.set(color=BLUE if weight > 0 else VERMILION, linestyle="-" if weight > 0 else "--")
        link.set_gid(f"link-{first[0]}.{first[1]}-{second[0]}.{second[1]}")
        describe(link, [f"{first} to {second}"], [float(weight)])
        look.restyle(ax.add_artist(link))
    radius = radius or _radius(ax, machine)
    units = np.array(list(places.values()))
    if look.labels is not None and len(edges) <= labelled_up_to:
        style = {**_ON_A_LINK, **look.labels}
        texts = [
            ax.text(*along(curve, np.array([0.5]))[0], number_text(weight, digits=3), **style)  # type: ignore[call-arg]
            for curve, (_, _, weight) in zip(curves, edges, strict=True)
        ]
        ax.add_artist(LinkLabels(curves, texts, units, radius))
    _draw_units(ax, machine, places, radius)
    traces = [along(curve, np.linspace(0, 1, 9)) for curve in curves]
    reach = abs(np.vstack([units, *traces])[:, 0]).max() + 0.3
    ax.set(xlim=(-reach, reach), ylim=(-0.35, len(machine.layers) - 0.65))
    ax.set_axis_off()


def _curves(graph: nx.Graph, places: dict[Unit, Array]) -> list[Array]:
    units = np.array(list(places.values()))
    centres: dict[Unit, float] = {}
    for part in nx.connected_components(graph):
        centres |= dict.fromkeys(part, float(np.mean([places[unit][0] for unit in part])))
    curves = []
    for first, second in graph.edges:
        low, high = sorted((places[first], places[second]), key=lambda place: place[1])
        curves.append(np.array([low, _control_point(low, high, units, centres[first]), high]))
    return curves


def _control_point(low: Array, high: Array, units: Array, centre: float) -> Array:
    """Bend a link that skips layers away from `centre`, to pass beside the units in between."""
    span, middle = high[1] - low[1], (low + high) / 2
    if span == 1:
        return np.asarray(middle)
    side = np.sign(middle[0] - centre) or (-1 if low[1] % 2 == 0 else 1)
    between = units[(low[1] < units[:, 1]) & (units[:, 1] < high[1])]

    def clearance(control: Array) -> float:
        passing = along(np.array([low, control, high]), (between[:, 1] - low[1]) / span)
        return float(abs(passing[:, 0] - between[:, 0]).min(initial=0.3))

    bends = [0, *(0.9 * (span - 1) + np.array([0, -0.4, -0.8, 0.4, 0.8]))]
    controls: list[Array] = [middle + np.array([side * bend, 0]) for bend in bends]
    return max(controls, key=clearance)


def _radius(ax: Axes, machine: Machine) -> float:
    width, height = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    across = max(machine.layers) + len(machine.layers) - 2
    return float(min(11, 0.25 * width / max(across, 1), 0.25 * height / len(machine.layers)))


def _draw_units(ax: Axes, machine: Machine, places: dict[Unit, Array], radius: float) -> None:
    fills = [VISIBLE_FILL if k == 0 else "white" for k, _ in places]
    x, y = np.array(list(places.values())).T
    edge = {"edgecolors": INK, "linewidths": min(0.8, radius / 5)}
    ax.scatter(x, y, s=(2 * radius) ** 2, c=fills, zorder=3, gid="units", clip_on=False, **edge)  # type: ignore[arg-type]
    if radius >= 7:
        for (k, i), place in places.items():
            name = f"h^{{{k}}}" if k else "v"
            index = f"_{{{i + 1}}}" if machine.layers[k] > 1 else ""
            ax.text(*place, f"${name}{index}$", ha="center", va="center", size=radius, zorder=4)  # type: ignore[call-arg]


def draw_layers(
    ax: Axes, machine: Machine, label: Callable[[int, int], str] | None = None, look: Look = PLAIN
) -> None:
    """Draw each layer as a bar. A link carries its weights' size, or else ``label(k, l)``."""
    sizes = {pair: _root_mean_square(w) for pair, w in machine.weights.items() if w.any()}
    curves, texts = [_curve(k, l) for k, l in sizes], []
    for ((k, l), size), curve in zip(sizes.items(), curves, strict=True):
        link = PathPatch(Path(curve, [Path.MOVETO, Path.CURVE3, Path.CURVE3]), fill=False)
        link.set(color=BLUE, linewidth=0.3 + 4 * size / (max(sizes.values()) or 1))
        link.set_gid(f"link-{k}-{l}")
        describe(link, [f"layer {l} to layer {k}"], [size])
        look.restyle(ax.add_artist(link))
        if look.labels is None:
            continue
        (x, y), text = along(curve, np.array([0.5]))[0], label(k, l) if label else f"{size:.3g}"
        if k - l == 1:
            style = {**_BESIDE_A_LINK, **look.labels}
            ax.annotate(text, (x, y), (5, 0), textcoords="offset points", **style)
        else:
            texts.append(ax.text(x, y, text, **{**_ON_A_LINK, **look.labels}))
    skips = [curve for (k, l), curve in zip(sizes, curves, strict=True) if k - l > 1]
    bars = np.array(
        [(x, k) for k in range(len(machine.layers)) for x in (-_HALF_WIDTH, _HALF_WIDTH)]
    )
    if texts:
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
