"""Kiwaki's Figures 1 to 4, 7 and 8, which show the architecture and the constructions."""

from fractions import Fraction

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from softdeep import regions
from softdeep.figures.plots import envelope
from softdeep.figures.plots.landscape import plot_free_energy, plot_regions
from softdeep.figures.plots.network import draw_layers, draw_network
from softdeep.figures.plots.scene import Scene
from softdeep.figures.style import INK, VERMILION, legend_below, new_figure, panels, retitle
from softdeep.regions import Box, Machine
from softdeep.regions.display import state_text

# At β = 1 the free energy is a smooth parabola that shows no regions at all.
BETA = 16
# Warmer, so that the band between the bounds is wide enough to see.
BAND_BETA = 5
# The visible biases that make F̂ as high at v = 1 as at v = 0. They move no region.
DBM_TILT, TILT_PER_BETA = -12, -6


def _levelled_bundle(copies: int, beta: int) -> Machine:
    machine = regions.bundle(copies, 2, rescaled=True, beta=beta)
    return machine.replace(biases={0: [TILT_PER_BETA * beta] * copies})


def figure_1(width: str) -> Figure:
    """Draw an sDBM whose weights halve with each layer that they skip."""
    layers = (5, 4, 4, 4)
    weights = {
        (k, l): np.full(mask.shape, Fraction(2, 2 ** (k - l)))
        for (k, l), mask in regions.Architecture(layers, "sdbm").masks.items()
    }
    machines = {"sDBM": Machine(layers, weights)}
    if width == "page":
        adjacent = {(k, l): w for (k, l), w in weights.items() if k == l + 1}
        machines = {"(a) DBM": Machine(layers, adjacent), "(b) sDBM": machines["sDBM"]}
    figure, axes = panels(width, len(machines), 2.5)
    for ax, (title, machine) in zip(axes, machines.items(), strict=True):
        draw_layers(ax, machine, lambda k, l: f"$W^{{({k},{l})}}$")
        ax.set(title=title, xlim=(-2.1, 1.9))
    return figure


def figure_2(width: str) -> Figure:
    """Draw F, F̂ and the bounds for a DBM and for gBM(2)."""
    dbm = Machine((1, 1, 1), {(1, 0): [[24]], (2, 1): [[-3]]}, [[DBM_TILT], [-10], [2]])
    sdbm = _levelled_bundle(1, BAND_BETA)
    figure, axes = panels(width, 2, 2.5 if width == "page" else 2.1)
    for ax, machine, label in zip(axes, (dbm, sdbm), ("(a) DBM", "(b) gBM(2)"), strict=True):
        scene = Scene.of(machine, "box", None, None)
        assert scene.contents is not None
        envelope.draw_lines(ax, scene.contents)
        retitle(plot_free_energy(machine, "box", ax=ax), label)
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, top + 0.15 * (top - bottom))
    legend_below(figure, axes[0], columns=4)
    return figure


def figure_3(width: str) -> Figure:
    """Draw gBM(1), gBM(2) and gBM(3), each with its lines and their envelope."""
    on_page = width == "page"
    figure = new_figure(width, 4.7 if on_page else 6.6)
    mosaic, heights = ("abc;123", (1.25, 1)) if on_page else ("abc;111;222;333", (2.3, 1, 1, 1))
    reaches = (1.7, 1.7, 1.7) if on_page else (0.3, 0.7, 1.1)
    axes = figure.subplot_mosaic(mosaic, height_ratios=heights, width_ratios=reaches)
    largest = max(abs(block).max() for block in regions.gbm(3).weights.values())
    for depth, reach in enumerate(reaches, start=1):
        diagram, plot = axes["abc"[depth - 1]], axes[str(depth)]
        order = [0, *range(depth, 0, -1)]
        draw_network(diagram, regions.gbm(depth), order=order, radius=7.5, largest=largest)
        diagram.set(title=f"gBM({depth})", xlim=(-reach, reach), ylim=(-0.25, 3.25))
        retitle(_draw_tangents(plot, depth), f"$L = {depth}$")
    legend_below(figure, axes["1"], columns=4 if on_page else 2)
    return figure


def _draw_tangents(ax: Axes, depth: int) -> Axes:
    """Draw gBM(L)'s lines with Lemma 9's parabola, and the point where each line touches it."""
    machine, half = regions.gbm(depth), Fraction(1, 2)
    plot_regions(machine, Box(-1 - half, 2**depth - half), ax=ax)
    v = np.linspace(-1.5, 2**depth - 0.5, 201)
    ax.plot(v, -((v + 0.5) ** 2) / 2, ":", color=VERMILION, zorder=4, label=r"$-(v + 1/2)^2 / 2$")
    touching = np.arange(2**depth) - 0.5
    heights = regions.hard_min_free_energy(machine, touching[:, None])
    look = {"color": VERMILION, "markerfacecolor": "white", "markersize": 3, "zorder": 5}
    ax.plot(touching, heights, "D", markeredgewidth=0.8, label="tangent point", **look)  # type: ignore[arg-type]
    return ax


def figure_4(width: str) -> Figure:
    """Draw the bundle of two gBM(2): the heat map of F, and on a page each region's state."""
    machine, on_page = _levelled_bundle(2, BETA), width == "page"
    figure, axes = panels(width, 1 + on_page, 3.05 if on_page else 2.75)
    plot_free_energy(machine, "box", ax=axes[0])
    if on_page:
        retitle(axes[0], "(a) Free energy")
        retitle(plot_regions(machine, "box", ax=axes[1]), "(b) Hidden states")
    for ax in axes:
        ax.set(xticks=np.linspace(0, 1, 5), yticks=np.linspace(0, 1, 5))
    return figure


def figure_7(width: str) -> Figure:
    """Draw Theorem 11's sDBM, in which each visible unit has a gBM of its own."""
    copies, depth, spacing = 3 if width == "page" else 2, 3, 2.2
    figure, (ax,) = panels(width, 1, 2.7)
    machine, order = regions.bundle(copies, depth), [0, *range(depth, 0, -1)]
    draw_network(ax, machine, order=order, spacing=spacing, radius=8.5, labelled_up_to=18)
    for copy in range(copies):
        x = spacing * (copy - (copies - 1) / 2)
        outline = {"fill": False, "edgecolor": INK, "linewidth": 0.5, "linestyle": ":"}
        ax.add_artist(Rectangle((x - 1.2, -0.35), 2, depth + 0.7, **outline))  # type: ignore[arg-type]
        ax.text(x - 0.2, depth + 0.42, f"gBM({depth})", ha="center", va="bottom")
    reach = spacing * copies / 2
    ax.set(xlim=(-reach - 0.2, reach - 0.2), ylim=(-0.4, depth + 0.7))
    count = regions.count_regions(machine).value
    ax.set_title(f"$M = {copies}$, $L = {depth}$: {count} regions")
    return figure


def figure_8(width: str) -> Figure:
    """Draw gBM(3) large, with the hidden state of each piece."""
    figure = new_figure(width, 4.9 if width == "page" else 3.7)
    ax, under = figure.subplots(2, sharex=True, height_ratios=(4.5, 1))
    retitle(_draw_tangents(ax, 3), "gBM(3)")
    machine = regions.gbm(3)
    for s, region in enumerate(regions.count_regions(machine).regions):
        v = Fraction(2 * s - 1, 2)
        place = float(v), float(region.slope[0] * v + region.intercept)
        # Under the envelope, where no line passes.
        below = {"xytext": (-1.4 * s, 0.3 * s - 5), "textcoords": "offset points", "va": "top"}
        ax.annotate(state_text(region.state, machine.layers), place, ha="center", size=8, **below)
    ax.set(xticks=range(-1, 8), xlabel="")
    ax.legend(loc="lower left")
    # At the upper panel's scale the two curves look like one.
    fine = np.linspace(-1.5, 7.5, 361)
    gap = regions.hard_min_free_energy(machine, fine[:, None]) + (fine + 0.5) ** 2 / 2
    under.plot(fine, gap, color=INK, label=r"$\hat F$ less the parabola")
    under.set(xlabel="$v$", ylabel="gap", ylim=(0, 0.2), yticks=(0, 0.125))
    return figure
