"""Which distributions suit an RBM."""

import numpy as np
from matplotlib.figure import Figure

from softdeep.figures.style import SERIES, new_figure
from softdeep.proofs.universality import CAPACITY_BITS, CAPACITY_STARTS, capacity_curves

# Below this, the figures say when the optimiser stopped, and no longer what an RBM can do.
FLOOR = 1e-4

TITLE = "How many hidden units a distribution needs"
CAPTION = (
    f"The least KL(target ‖ RBM) found for four targets on {CAPACITY_BITS} bits, with at most so "
    f"many hidden units, from {CAPACITY_STARTS} starts each. The divergences are summed over every "
    "state, but the fit is not convex, so each is an upper bound on the best. The random target is "
    "uniform on the simplex, and a mixture's means are from Beta(½, ½). The construction that "
    f"works for every target takes {2 ** (CAPACITY_BITS - 1) - 1} units."
)


def draw(width: str) -> Figure:
    """Draw the best divergence found against the number of hidden units."""
    figure = new_figure(width, 2.6 if width == "page" else 2.9)
    ax = figure.add_subplot(xlabel="hidden units", ylabel="best KL found (nats)", yscale="log")
    for (name, values), style in zip(capacity_curves().items(), SERIES, strict=False):
        ax.plot(np.maximum(values, FLOOR), label=name, **style)
    ax.set_yticks([FLOOR, 1e-3, 1e-2, 0.1, 1], [f"≤ {FLOOR:g}", "0.001", "0.01", "0.1", "1"])
    if width == "page":
        figure.legend(loc="outside right center")
    else:
        figure.legend(loc="outside lower center", ncols=2, columnspacing=1)
    return figure


def table() -> tuple[list[str], list[list[str]]]:
    """Return the divergences, with a row for each number of hidden units."""
    curves = capacity_curves()
    rows = enumerate(zip(*curves.values(), strict=True))
    return ["Hidden units", *curves], [[str(j), *(f"{x:.4f}" for x in row)] for j, row in rows]
