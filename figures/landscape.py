"""The free energy and its regions, over one or two visible units."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from softdeep import regions
from softdeep.figures.style import BLUE, FILLS, GREY, INK, SKY, axes_or_new
from softdeep.figures.window import Window, floats
from softdeep.regions import Box, Machine
from softdeep.regions.arrays import Array, binary_states

_CURVE_POINTS = 601
_MAP_PIXELS = 200
# With more hidden units than this, only the lines of the regions are drawn.
_ALL_LINES_UP_TO = 6


def plot_free_energy(
    machine: Machine, domain: str | Box = "space", *, ax: Axes | None = None
) -> Axes:
    """Draw the free energy F of a machine with one or two visible units, and return the axes.

    With one unit, F is drawn with F̂ and the band between Theorem 2's lower bound and F̂. With two,
    it is a heat map under the exact boundaries of the regions. `domain` is ``"box"``, a Box, or
    ``"space"`` for a window that meets every region.
    """
    window = Window.of(machine, domain)
    ax = axes_or_new(ax)
    (_draw_curves if machine.n_visible == 1 else _draw_heat_map)(ax, machine, window)
    return _framed(ax, window)


def plot_regions(machine: Machine, domain: str | Box = "space", *, ax: Axes | None = None) -> Axes:
    """Draw the regions of a machine with one or two visible units, and return the axes.

    With one unit, F̂ is drawn as the envelope of the states' energies. With two, each region is a
    polygon, labelled with its hidden state where that fits. `domain` is as in `plot_free_energy`.
    """
    window = Window.of(machine, domain)
    ax = axes_or_new(ax)
    (_draw_envelope if machine.n_visible == 1 else _draw_polygons)(ax, machine, window)
    return _framed(ax, window)


def _framed(ax: Axes, window: Window) -> Axes:
    ax.set_xlim(*window.limits[0])
    if len(window.limits) == 1:
        ax.set(xlabel="$v$", ylabel="energy")
    else:
        ax.set(xlabel="$v_1$", ylabel="$v_2$", ylim=tuple(window.limits[1]))
    count = window.count.value
    ax.set_title(f"{count:,} region{'s' * (count != 1)}")
    return ax


def _draw_hard_min(ax: Axes, window: Window) -> Array:
    """Draw F̂ through its exact corners, and return their heights."""
    pieces = list(window.count.regions)
    cells = list(window.count.cells)
    ends = [
        (pieces[0], cells[0].low),
        *((p, cell.high) for p, cell in zip(pieces, cells, strict=True)),
    ]
    heights = floats([piece.slope[0] * v + piece.intercept for piece, v in ends])
    marked = slice(1, len(pieces) if len(pieces) <= 64 else 1)
    style = {"marker": "o", "markersize": 3.5, "markevery": marked, "linewidth": 1.6}
    ax.plot(window.knots(), heights, color=INK, label=r"$\hat F$", zorder=3, **style)  # type: ignore[arg-type]
    return heights


def _draw_curves(ax: Axes, machine: Machine, window: Window) -> None:
    knots = window.knots()
    v = np.union1d(np.linspace(knots[0], knots[-1], _CURVE_POINTS), knots)
    bounds = regions.free_energy_bounds(machine, v[:, None], restarts=0)
    heights = _draw_hard_min(ax, window)
    ax.plot(v, bounds.free_energy, color=BLUE, linewidth=1.6, linestyle="--", label="$F$")
    # The lower bound can be exponentially far down, and must not flatten the curves.
    top, bottom = heights.max(), bounds.free_energy.min()
    floor = max(bounds.lower_bound.min(), bottom - (top - bottom))
    lower = np.maximum(bounds.lower_bound, floor - (top - floor))
    ax.fill_between(v, lower, bounds.hard_min, color=SKY, alpha=0.35, lw=0, label="bounds on $F$")
    _set_height(ax, floor, top, headroom=0.06)
    ax.legend(frameon=False, loc="best")


def _draw_envelope(ax: Axes, machine: Machine, window: Window) -> None:
    if machine.n_hidden <= _ALL_LINES_UP_TO:
        states = binary_states(machine.n_hidden)
    else:
        states = np.array([region.state for region in window.count.regions])
    ends = [[(v, e) for e in regions.energy(machine, [v], states)] for v in window.limits[0]]
    lines = LineCollection(list(zip(*ends, strict=True)), colors=GREY, linewidths=0.8)
    lines.set_label("$E(v, h)$")
    ax.add_collection(lines, autolim=False)
    heights = _draw_hard_min(ax, window)
    _set_height(ax, heights.min(), heights.max(), headroom=0.35)
    ax.legend(frameon=False, loc="best")


def _set_height(ax: Axes, bottom: float, top: float, *, headroom: float) -> None:
    extent = (top - bottom) or max(1.0, abs(top))
    ax.set_ylim(bottom - 0.06 * extent, top + headroom * extent)


def _draw_heat_map(ax: Axes, machine: Machine, window: Window) -> None:
    centres = (np.arange(_MAP_PIXELS) + 0.5) / _MAP_PIXELS
    grid = np.stack(np.meshgrid(*(low + (high - low) * centres for low, high in window.limits)), -1)
    free = regions.free_energy(machine, grid.reshape(-1, 2)).reshape(grid.shape[:2])
    extent = tuple(window.limits.ravel())
    image = ax.imshow(free, origin="lower", extent=extent, aspect="auto", cmap="viridis")
    ax.figure.colorbar(image, ax=ax, label="$F$")
    outlines = PolyCollection(window.polygons(), facecolors="none", edgecolors="white")
    outlines.set_linewidth(_edge_width(window))
    ax.add_collection(outlines)


def _draw_polygons(ax: Axes, machine: Machine, window: Window) -> None:
    polygons = window.polygons()
    # On a planar graph this order needs six colours at most, so neighbours always differ.
    colours = nx.greedy_color(window.count.adjacency(), "smallest_last")
    fills = [FILLS[colours[i]] for i in range(len(polygons))]
    edges = {"edgecolors": INK, "linewidths": _edge_width(window)}
    ax.add_collection(PolyCollection(polygons, facecolors=fills, **edges))  # type: ignore[arg-type]
    # Half the size of a label, in the data's units.
    inches = np.array(ax.get_window_extent().size) / ax.figure.dpi
    half = (
        np.array([0.032 * machine.n_hidden + 0.03, 0.07]) / inches * np.ptp(window.limits, axis=1)
    )
    for i, corners in enumerate(polygons):
        centre = corners.mean(axis=0)
        sides = np.roll(corners, -1, axis=0) - corners
        inward = np.column_stack([-sides[:, 1], sides[:, 0]])
        if (((centre - corners) * inward).sum(axis=1) > abs(inward) @ half).all():
            label = "".join(map(str, window.count.regions[i].state))
            ax.text(centre[0], centre[1], label, ha="center", va="center", size=7, color=INK)


def _edge_width(window: Window) -> float:
    return 1.0 if window.count.value <= 100 else 0.4
