"""`plot_regions` and `plot_free_energy`, for any machine on a domain of one or two dimensions."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes

from softdeep import regions
from softdeep.figures.plots import envelope, estimated, maps
from softdeep.figures.plots.relu import NetworkContents
from softdeep.figures.plots.section import ESTIMATE_INSTEAD, Section, checked_temperature
from softdeep.figures.plots.window import (
    Contents,
    Window,
    box_around,
    box_around_regions,
    check_drawable,
    marked_points,
)
from softdeep.figures.style import INK, VERMILION, axes_or_new
from softdeep.files import Array, Exact, InputError, Numbers, TooLargeError
from softdeep.regions import Box, Machine, Points, RegionCount, ReluNetwork
from softdeep.regions.counting import Domain, check_definition, domain_text, is_finite
from softdeep.regions.display import number_text


def plot_regions(
    machine: Machine | ReluNetwork,
    domain: Domain = "space",
    *,
    ax: Axes | None = None,
    window: Box | None = None,
    points: Numbers = None,
    estimate: bool = False,
    definition: str = "activation",
) -> Axes:
    """Draw the regions of a machine or a network. The title gives their exact count.

    In one dimension, F̂ is drawn as the envelope of the states' energies. In two, each region is a
    polygon, labelled with its hidden state where that fits. Of a network, the outputs are drawn
    in one dimension, and the polygons without labels in two.

    Parameters
    ----------
    machine, ax
        Any Machine or ReluNetwork, and the axes to draw on; by default new ones.
    domain
        As in `count_regions`. With over two visible units it must be a slice, such as a Plane.
    window
        The Box to show, in the plot's coordinates. The default on ``"space"`` meets every region,
        and on a slice it surrounds the points that define the slice.
    points
        Rows of data to lay over the plot. On a slice they are projected onto it.
    estimate
        For a machine that is too large to count: draw the pieces that annealing finds at random
        points of the window. Small regions are missed, and the title says that it is not exact.
    definition
        As in `count_regions`.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plane = regions.Plane([0, 0, 0], [1, 0, 1], [0, 1, 1])
    >>> machine = regions.bundle(3, 1, rescaled=True)
    >>> plot_regions(machine, plane, ax=Figure().add_subplot()).get_title()
    '7 regions on the plane'
    """
    check_definition(definition)
    if isinstance(machine, ReluNetwork):
        if estimate:
            raise InputError("a network's regions are drawn exactly, and have no estimate")
        return _plot_network_regions(machine, domain, ax, window, points, definition)
    scene = (Scene.estimated if estimate else Scene.of)(machine, domain, window, points)
    ax = axes_or_new(ax)
    if scene.contents is None:
        maps.draw_boundaries(ax, scene.boundaries)
    elif scene.window.section.dimension == 2:
        count = scene.count if is_finite(domain) else None
        counted = None if count is None else scene.contents.counted(count)
        maps.draw_polygons(ax, scene.contents, counted)
    else:
        envelope.draw_lines(ax, scene.contents)
        envelope.draw_hard_min(ax, scene.contents, headroom=0.35)
    return scene.finish(ax)


def _plot_network_regions(
    network: ReluNetwork,
    domain: Domain,
    ax: Axes | None,
    box: Box | None,
    points: Numbers,
    definition: str,
) -> Axes:
    section = Section.blank(network.n_inputs, domain)
    window, projected = _placed(section, domain, box, points)
    count = regions.count_regions(network, domain, definition=definition)
    if window is None:
        cells = count if definition == "activation" else regions.count_regions(network)
        window = Window.of(section, box_around_regions(cells, outliers=False))
    contents = NetworkContents.of(network, window, linear=definition == "linear")
    # The window of a triangle also shows what lies outside it, under a veil.
    in_view = count.value if isinstance(domain, regions.Triangle) else contents.found.count.lower
    ax = axes_or_new(ax)
    (contents.draw_polygons if section.dimension == 2 else contents.draw_curves)(ax)
    return Scene(domain, _title(count, section, in_view), count, window, None, projected).finish(ax)


def plot_free_energy(
    machine: Machine,
    domain: Domain = "space",
    *,
    ax: Axes | None = None,
    window: Box | None = None,
    points: Numbers = None,
    temperature: Numbers = 1,
    estimate: bool = False,
) -> Axes:
    """Draw the free energy F of a machine, and return the axes.

    In one dimension, F is drawn with F̂ and the band between Theorem 2's lower bound and F̂. In
    two, it is a heat map under the boundaries of the regions. At a `temperature` T, F is −T ln Σ
    exp(−E/T), which tends to F̂ as T falls; no region moves.

    Parameters
    ----------
    machine, domain, ax, window, points
        As in `plot_regions`.
    temperature
        T, a positive number.
    estimate
        As there; the mean-field bound then stands in for F.

    Returns
    -------
    Axes
        Those that were drawn on.
    """
    exact = checked_temperature(temperature)
    scene = (Scene.estimated if estimate else Scene.of)(machine, domain, window, points)
    return draw_free_energy(axes_or_new(ax), scene, exact)


def draw_free_energy(ax: Axes, scene: "Scene", temperature: Exact, *, gap: bool = False) -> Axes:
    """Draw F over a scene or, with `gap`, F̂ − F in its heat map."""
    if scene.contents is None:
        maps.draw_heat_map(ax, scene.window, temperature, gap=gap)
        maps.draw_boundaries(ax, scene.boundaries)
    elif scene.count is None:
        estimated.draw_mean_field(ax, scene.contents, temperature)
    elif scene.window.section.dimension == 2:
        maps.draw_heat_map(ax, scene.window, temperature, gap=gap)
        maps.draw_outlines(ax, scene.contents)
    else:
        envelope.draw_hard_min(ax, scene.contents, headroom=0.06)
        envelope.draw_band(ax, scene.contents, temperature)
    scene.finish(ax)
    if temperature != 1:
        ax.set_title(f"{ax.get_title()}; $T$ = {number_text(temperature)}")
    return ax


@dataclass(frozen=True)
class Scene:
    """What both plots show. An RBM with too many regions to list has only `boundaries`.

    An estimated scene has no `count`, and a network's has no `contents`.
    """

    domain: Domain
    title: str
    count: RegionCount | None
    window: Window
    contents: Contents | None
    points: Array | None
    boundaries: Array = field(default_factory=lambda: np.zeros((0, 2, 2)))

    @classmethod
    def of(cls, machine: Machine, domain: Domain, box: Box | None, points: Numbers) -> "Scene":
        """Check the arguments of a plot, and count."""
        section = Section.of(machine, domain)
        window, projected = _placed(section, domain, box, points)
        try:
            count = regions.count_regions(machine, domain)
        except TooLargeError as error:
            raise TooLargeError(
                f"a plot needs the exact regions, but {error.cause}", ESTIMATE_INSTEAD
            ) from None
        if window is None:
            check_drawable(count.value)
            window = Window.of(section, box_around_regions(count))
        if (boundaries := window.crowded_boundaries()) is not None:
            title = _title(count, section, count.value)
            return cls(domain, title, count, window, None, projected, boundaries)
        contents = window.contents()
        is_veiled = isinstance(domain, regions.Triangle)
        title = _title(
            count, section, sum(contents.counted(count)) if is_veiled else len(contents.regions)
        )
        return cls(domain, title, count, window, contents, projected)

    @classmethod
    def estimated(
        cls, machine: Machine, domain: Domain, box: Box | None, points: Numbers
    ) -> "Scene":
        """Check the arguments of a plot, and search in place of counting."""
        window, projected = _placed(Section.of(machine, domain, rounded=True), domain, box, points)
        if window is None:
            raise InputError("an estimate on the whole space needs a window")
        contents, title = estimated.estimated_contents(window)
        return cls(domain, title, None, window, contents, projected)

    def finish(self, ax: Axes) -> Axes:
        """Add the points, the axes' names and limits, the title and the legend."""
        section, limits = self.window.section, self.window.limits
        if self.points is not None:
            name = "data" if section.frame is None else "data, projected"
            area = float(np.clip(2000 / max(len(self.points), 1), 2, 12))
            self._scatter(ax, self.points, s=area, c=VERMILION, linewidths=0, label=name)
        if isinstance(self.domain, regions.Triangle):
            maps.veil_outside_triangle(ax, limits)
        if (marks := marked_points(section, self.domain)) is not None:
            self._mark(ax, marks)
        names = [f"${name}$" for name in section.axis_names]
        ax.set(xlim=tuple(limits[0]), xlabel=names[0], title=self.title)
        if section.dimension == 1:
            ax.set_ylabel("output" if self.contents is None else "energy")
            if section.frame is not None and not section.free:
                ax.set_xlabel("$t$, at $v = p + t\\,(q - p)$")
            if self.contents is not None:
                envelope.add_legend(ax, self.contents)
        else:
            ax.set(ylim=tuple(limits[1]), ylabel=names[1])
            if self.points is not None:
                ax.legend(loc="upper right", frameon=True, framealpha=0.9, handletextpad=0)
        return ax

    def _mark(self, ax: Axes, marks: Array) -> None:
        many = isinstance(self.domain, Points) and len(marks) > 50
        look = {"c": "white", "edgecolors": INK, "linewidths": 0.4 if many else 0.9}
        places = self._scatter(ax, marks, s=6 if many else 24, gid="domain", **look)
        if self.window.section.frame is None or self.window.section.dimension == 1:
            return
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
        for name, place in zip("pqr", places, strict=False):
            offset = {"xytext": (5, 5), "textcoords": "offset points"}
            ax.annotate(f"${name}$", tuple(place), bbox=backing, zorder=6, **offset)  # type: ignore[arg-type]

    def _scatter(self, ax: Axes, points: Array, **look: object) -> Array:
        """Draw the points that lie in the window; in one dimension, on F̂ or else on the axis."""
        low, high = self.window.limits.T
        if self.contents is not None and len(low) == 1:
            heights = np.interp(points[:, 0], *self.contents.envelope.T)
            places = np.column_stack([points, heights])
        elif len(low) == 1:
            places = np.column_stack([points, np.full(len(points), ax.get_ylim()[0])])
        else:
            places = points
        inside = ((low <= points) & (points <= high)).all(axis=1)
        ax.scatter(*places[inside].T, zorder=5, clip_on=False, **look)  # type: ignore[arg-type]
        return places


def _placed(
    section: Section, domain: Domain, box: Box | None, points: Numbers
) -> tuple[Window | None, Array | None]:
    """Return the window, unless the regions must decide it, and the points' coordinates."""
    projected = None if points is None else section.project(points)
    box = box_around(domain) if box is None else box
    return None if box is None else Window.of(section, box), projected


def _title(count: RegionCount, section: Section, in_view: int) -> str:
    total, domain = count.value, count.domain
    kind = f"{count.definition} " * isinstance(count.machine, ReluNetwork)
    title = f"{total:,} {kind}region{'s' * (total != 1)}"
    if is_finite(domain) or section.frame is not None:
        title += f" {domain_text(domain)}"
    return title if is_finite(domain) or in_view == total else f"{title}, {in_view:,} in view"
