"""A machine's units and weights as a diagram."""

from fractions import Fraction

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from softdeep import regions
from softdeep.figures.style import BLUE, INK, VERMILION, axes_or_new
from softdeep.figures.window import floats
from softdeep.regions import Machine, TooLargeError
from softdeep.regions.arrays import Array
from softdeep.regions.machines.machine import check_machine

MAX_UNITS = 120
_LABELLED_EDGES = 12


def plot_network(machine: Machine, *, ax: Axes | None = None) -> Axes:
    """Draw the layers from the visible one up, with their weights, and return the axes.

    Positive weights are solid and blue, negative ones dashed and red, and larger ones thicker.
    A machine with few weights has each written on its link.
    """
    check_machine(machine)
    if sum(machine.layers) > MAX_UNITS:
        raise TooLargeError(f"a diagram shows up to {MAX_UNITS} units, got {sum(machine.layers):,}")
    ax, graph = axes_or_new(ax), regions.to_networkx(machine)
    places = {(k, i): np.array([i - (machine.layers[k] - 1) / 2, k]) for k, i in graph}
    edges = list(graph.edges(data="weight"))
    sizes = abs(floats([weight for _, _, weight in edges]))
    units = np.array(list(places.values()))
    reach, taken = max(machine.layers) / 2, units
    for (first, second, weight), size in zip(edges, sizes, strict=True):
        ends = places[min(first, second)], places[max(first, second)]
        curve = np.array([ends[0], _control_point(*ends, units), ends[1]])
        middle = _along(curve, np.array([0.5]))[0]
        reach = max(reach, abs(middle[0]) + 0.35)
        link = PathPatch(Path(curve, [Path.MOVETO, Path.CURVE3, Path.CURVE3]), fill=False)
        link.set_linewidth(0.5 + 1.8 * np.sqrt(size / sizes.max() if size else 0))
        link.set(color=BLUE if weight > 0 else VERMILION, linestyle="-" if weight > 0 else "--")
        ax.add_patch(link)
        if len(edges) <= _LABELLED_EDGES:
            x, y = _label_place(curve, taken)
            taken = np.vstack([taken, (x, y)])
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.text(x, y, _weight_label(weight), ha="center", va="center", size=9, bbox=backing)
    _draw_units(ax, machine, places)
    ax.set(xlim=(-reach, reach), ylim=(-0.4, len(machine.layers) - 0.6))
    ax.set_axis_off()
    return ax


def _along(curve: Array, t: Array) -> Array:
    """Return points of a quadratic Bézier curve."""
    return np.asarray(np.column_stack([(1 - t) ** 2, 2 * t * (1 - t), t**2]) @ curve)


def _control_point(low: Array, high: Array, units: Array) -> Array:
    """Bend a link that skips layers, so that it passes beside the units in between."""
    span, middle = high[1] - low[1], (low + high) / 2
    side = np.sign(middle[0]) or (-1 if low[1] % 2 == 0 else 1)
    between = units[(low[1] < units[:, 1]) & (units[:, 1] < high[1])]

    def clearance(control: Array) -> float:
        passing = _along(np.array([low, control, high]), (between[:, 1] - low[1]) / span)
        return float(abs(passing[:, 0] - between[:, 0]).min(initial=0.3))

    bends = 0.9 * (span - 1) + np.array([0, -0.4, -0.8, 0.4, 0.8])
    controls: list[Array] = [middle + np.array([side * bend, 0]) for bend in bends]
    return max(controls, key=clearance)


def _label_place(curve: Array, taken: Array) -> Array:
    """Return a point of a link that is clear of units and other labels."""
    # Slanted links cross each other at their middles.
    first = [0.5] if curve[0, 0] == curve[2, 0] else []
    spots = _along(curve, np.array([*first, 0.3, 0.7, 0.4, 0.6, 0.2, 0.8]))
    room = (abs(spots[:, None] - taken) / (0.4, 0.2)).max(axis=2).min(axis=1)
    return np.asarray(spots[np.minimum(room, 1).argmax()])


def _draw_units(ax: Axes, machine: Machine, places: dict[tuple[int, int], Array]) -> None:
    crowd = max(*machine.layers, len(machine.layers))
    fills = ["#d9d9d9" if k == 0 else "white" for k, _ in places]
    x, y = np.array(list(places.values())).T
    ax.scatter(x, y, s=min(480, 18_000 / crowd**2), c=fills, edgecolors=INK, zorder=3)
    if crowd <= 6:
        for (k, i), place in places.items():
            name = f"h^{{{k}}}" if k else "v"
            index = f"_{{{i + 1}}}" if machine.layers[k] > 1 else ""
            ax.text(place[0], place[1], f"${name}{index}$", ha="center", va="center", zorder=4)


def _weight_label(weight: Fraction | float) -> str:
    short = (
        not isinstance(weight, float) and max(abs(weight.numerator), weight.denominator) < 10_000
    )
    return (str(weight) if short else f"{float(weight):.3g}").replace("-", "\N{MINUS SIGN}")
