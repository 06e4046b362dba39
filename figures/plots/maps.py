"""Pictures over two coordinates: the regions as polygons, and F as a heat map."""

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from softdeep.figures.export import describe
from softdeep.figures.plots.labels import RegionLabel
from softdeep.figures.plots.window import Contents, Window
from softdeep.figures.style import COLOUR_MAP, FILLS, INK
from softdeep.files import Array, Exact
from softdeep.regions.display import state_text

_PIXELS = 200
_TERMS = 2e9
_LABELLED_UP_TO = 300
COUNTED = "#a9d3ef"


def draw_heat_map(ax: Axes, window: Window, temperature: Exact, *, gap: bool) -> None:
    """Draw F, or the `gap` F̂ − F, with a colour bar."""
    values = window.heat(max(window.samples(_TERMS, _PIXELS), 32), temperature, gap=gap)
    draw_values(ax, window, values, r"$\hat F - F$" if gap else "$F$")


def draw_values(ax: Axes, window: Window, values: Array, name: str) -> None:
    """Draw the values at a window's pixels, with a colour bar."""
    extent = tuple(window.limits.ravel())
    image = ax.imshow(values, origin="lower", extent=extent, aspect="auto", cmap=COLOUR_MAP)
    image.set(label=name, interpolation="bilinear")
    # An inset keeps the bar as high as the map, whatever aspect the axes are given later.
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.045, 1)), label=name)


def draw_outlines(ax: Axes, contents: Contents) -> None:
    """Draw the regions' boundaries over a heat map."""
    _add_polygons(ax, contents, ["none"])


def draw_polygons(
    ax: Axes, contents: Contents, counted: list[bool] | None, *, labelled: bool = True
) -> None:
    """Fill each region, or only those `counted`, and write the hidden states where they fit."""
    if counted is None:
        graph = nx.empty_graph(len(contents.regions))
        graph.add_edges_from(contents.tiles.pairs)
        # On a planar graph this order needs six colours at most, so neighbours always differ.
        colours = nx.greedy_color(graph, "smallest_last")
        fills = [FILLS[colours[i]] for i in graph]
    else:
        fills = [COUNTED if counts else "white" for counts in counted]
    states = _add_polygons(ax, contents, fills)
    if labelled and len(states) <= _LABELLED_UP_TO:
        for corners, state in zip(contents.tiles.polygons, states, strict=True):
            ax.add_artist(RegionLabel(corners, state, size="small", color=INK))


def draw_boundaries(ax: Axes, segments: Array) -> None:
    """Draw an RBM's boundaries, where they are too many to show the regions one by one."""
    ax.add_collection(
        LineCollection(list(segments), colors=INK, linewidths=0.2, alpha=0.6, gid="boundaries")
    )


def _add_polygons(ax: Axes, contents: Contents, fills: list[str]) -> list[str]:
    layers, size = contents.window.section.machine.layers, len(contents.regions)
    states = [state_text(region.state, layers) for region in contents.regions]
    width = 0.8 if size <= 100 else 0.4 if size <= 2000 else 0.15
    name = "estimated regions" if contents.count is None else "regions"
    shapes = PolyCollection(
        contents.tiles.polygons, facecolors=fills, edgecolors=INK, linewidths=width, gid=name
    )
    describe(shapes, states)
    ax.add_collection(shapes)
    return states


def veil_outside_triangle(ax: Axes, limits: Array) -> None:
    """Outline the triangle at (0, 0), (1, 0) and (0, 1), and pale the rest of a window."""
    low, high = min(limits.min(), 0) - 1, max(limits.max(), 1) + 1
    frame = [(low, low), (high, low), (high, high), (low, high), (low, low)]
    triangle = [(0, 0), (0, 1), (1, 0), (0, 0)]
    outside = Path.make_compound_path(Path(frame, closed=True), Path(triangle, closed=True))
    ax.add_artist(PathPatch(outside, facecolor=(1, 1, 1, 0.85), edgecolor=INK, zorder=4))
