"""Kiwaki's Figures 2, 3 and 4, drawn by the public plot functions from computed data."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softdeep import regions
from softdeep.figures.plots.landscape import plot_free_energy, plot_regions
from softdeep.figures.plots.network import plot_network
from softdeep.figures.style import VERMILION
from softdeep.regions import Box, Machine

# At β = 1 the free energy is a smooth parabola that shows no regions at all.
BETA = 16
# Warmer, so that the band between the bounds is wide enough to see.
BAND_BETA = 5


@dataclass(frozen=True)
class PaperFigure:
    """A figure's number in the paper, the claim that it shows, its caption, and how to draw it."""

    number: int
    claim_id: str
    caption: str
    draw: Callable[[], Figure]


def _levelled(machine: Machine) -> Machine:
    """Set the visible biases so that F̂ is level along each edge of the box. No region moves."""
    n = machine.n_visible
    corners = np.vstack([np.zeros(n, int), np.eye(n, dtype=int)])
    origin, *others = regions.hard_min_free_energy(machine, corners)
    return machine.replace(biases={0: machine.biases[0] + others - origin})


def _retitle(ax: Axes, label: str) -> None:
    ax.set_title(f"{label}: {ax.get_title()}", size=11)


def figure_2() -> Figure:
    """Draw F, F̂ and the bounds for a DBM and for gBM(2)."""
    dbm = Machine((1, 1, 1), {(1, 0): [[24]], (2, 1): [[-3]]}, [[0], [-10], [2]])
    sdbm = regions.gbm(2, rescaled=True, beta=BAND_BETA)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = zip(figure.subplots(1, 2), (dbm, sdbm), ("(a) DBM", "(b) gBM(2)"), strict=True)
    for ax, machine, label in panels:
        _retitle(plot_free_energy(_levelled(machine), "box", ax=ax), label)
    return figure


def figure_3() -> Figure:
    """Draw gBM(1), gBM(2) and gBM(3), each above its lines and their envelope."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    for depth, (above, below) in enumerate(figure.subplots(2, 3).T, start=1):
        machine, half = regions.gbm(depth), Fraction(1, 2)
        plot_network(machine, ax=above).set_title(f"gBM({depth})", size=11)
        above.set(xlim=(-1.5, 1.5), ylim=(-0.4, 3.4))
        plot_regions(machine, Box(-1 - half, 2**depth - half), ax=below)
        v = np.linspace(-1.5, 2**depth - 0.5, 200)
        below.plot(v, -((v + 0.5) ** 2) / 2, ":", color=VERMILION, zorder=4, label="parabola")
        below.legend(frameon=False, loc="lower left")
        _retitle(below, f"$L = {depth}$")
    return figure


def figure_4() -> Figure:
    """Draw the bundle of two gBM(2): the heat map of F, and the state of each region."""
    machine = _levelled(regions.bundle(2, 2, rescaled=True, beta=BETA))
    figure = Figure(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    _retitle(plot_free_energy(machine, "box", ax=left), "(a) Free energy")
    _retitle(plot_regions(machine, "box", ax=right), "(b) Hidden states")
    for ax in (left, right):
        ax.set(aspect="equal", xticks=np.linspace(0, 1, 5), yticks=np.linspace(0, 1, 5))
    return figure


FIGURES = (
    PaperFigure(
        2,
        "thm2",
        "The free energy F, its hard minimum F̂ and Theorem 2's bounds, for two machines with one "
        "unit in each layer. The paper gives no parameters, so these are ours. (a) has weights 24 "
        "and −3 and hidden biases −10 and 2; (b) is Algorithm 1 with 4v − 1 in place of v, at "
        f"β = {BAND_BETA}. In both, a visible bias levels the ends, which moves no region.",
        figure_2,
    ),
    PaperFigure(
        3,
        "lemma9",
        "Algorithm 1's weights, and the energy of each hidden state as a line in v. Dots mark the "
        "exact breakpoints. Every line touches the parabola −(v+½)²/2, and so owns a piece of the "
        "envelope F̂.",
        figure_3,
    ),
    PaperFigure(
        4,
        "thm11",
        "An sDBM with two visible units and two hidden layers of two: two copies of Figure 2(b) "
        f"side by side, at β = {BETA}. Lines are the exact boundaries of the regions. Each label "
        "in (b) is the region's hidden state, first layer first.",
        figure_4,
    ),
)
