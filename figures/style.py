"""Colours, and the axes to draw on. Nothing here touches matplotlib's global settings."""

from matplotlib.axes import Axes

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, VERMILION, SKY = "#0072b2", "#d55e00", "#56b4e9"
INK, GREY = "#111111", "#b0b0b0"
FILLS = ("#d3e9f7", "#fbe3b3", "#c4e8dc", "#f1d7e5", "#f7f3c4", "#e2e2e2", "#f4cdb0")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Choosing a backend is left until a window may be wanted.

    return pyplot.figure(figsize=(5.2, 4), layout="constrained").add_subplot()
