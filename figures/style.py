"""Colours, sizes and type for figures. No setting outlasts the `with` block that makes it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from softdeep.files import InputError, shown
from softdeep.regions.display import KIND_NAMES

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, VERMILION, SKY, ORANGE = "#0072b2", "#d55e00", "#56b4e9", "#e69f00"
INK, GREY = "#111111", "#b0b0b0"
FILLS = ("#d3e9f7", "#fbe3b3", "#c4e8dc", "#f1d7e5", "#f7f3c4", "#e2e2e2", "#f4cdb0")
# Its lightness rises steadily, so it reads the same in grey. Boundaries crowd where F is highest,
# so they are drawn dark, and the darkest quarter is left out for them to show everywhere.
COLOUR_MAP = ListedColormap(matplotlib.colormaps["viridis"](range(64, 256)), "softdeep")

# Keywords for `ax.plot`. Dashes and markers repeat what the colour says, for print in grey.
SERIES: tuple[dict[str, Any], ...] = (
    {"color": ORANGE, "linestyle": ":", "marker": "^"},
    {"color": BLUE, "linestyle": "--", "marker": "s"},
    {"color": INK, "linestyle": "-", "marker": "o"},
    {"color": VERMILION, "linestyle": "-.", "marker": "D"},
    {"color": SKY, "linestyle": (0, (5, 1, 1, 1, 1, 1)), "marker": "v"},
)
KINDS = dict(zip(KIND_NAMES, SERIES, strict=False))
MODEL_NAMES = KIND_NAMES | {"relu": "ReLU", "relu-skips": "ReLU with skips"}
MODELS = dict(zip(MODEL_NAMES, SERIES, strict=True))

# In inches: one column of a two-column paper, and both.
WIDTHS = {"column": 3.25, "page": 6.75}

_SETTINGS = {
    # These fonts are TrueType and come with matplotlib, so every computer has the same ones.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "figure.titlesize": 9,
    "figure.labelsize": 9,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    # Every TeX system has this engine, and the text takes the font of the document.
    "pgf.texsystem": "pdflatex",
    "pgf.rcfonts": False,
}
# matplotlib's settings are shared by all threads, and the explorer draws from several.
_settings_lock = threading.RLock()


class PrintFigure(Figure):
    """A figure that was made in the `paper_style`, and is saved in it too."""


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw with the settings for print, whatever the user's own are, and then restore those."""
    with _settings_lock, matplotlib.style.context(["default", _SETTINGS]):
        yield


@contextmanager
def saving_style(figure: Figure) -> Iterator[None]:
    """Save with the settings that a figure was made with: ours for print, or else the user's."""
    # Journals refuse Type 3 fonts, and without a salt an SVG differs each time.
    for_files = {"pdf.fonttype": 42, "svg.hashsalt": "softdeep"}
    own = paper_style() if isinstance(figure, PrintFigure) else _settings_lock
    with own, matplotlib.style.context(for_files):
        yield


def check_width(width: str) -> None:
    """Refuse anything but the name of a width."""
    if not isinstance(width, str) or width not in WIDTHS:
        raise InputError(f"width must be 'column' or 'page', got {shown(width)}")


def new_figure(width: str, height: float) -> Figure:
    """Return an empty figure, unknown to pyplot, of a named width and `height` inches."""
    check_width(width)
    return PrintFigure(figsize=(WIDTHS[width], height), layout="constrained")


def panels(width: str, count: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """Return a figure with axes `height` inches high: in a row on a page, stacked in a column."""
    rows, columns = (1, count) if width == "page" else (count, 1)
    figure = new_figure(width, height * rows)
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be one matplotlib Axes, got {shown(ax)}")
    from matplotlib import pyplot  # Choosing a backend is left until a window may be wanted.

    return pyplot.figure(figsize=(5.2, 4), layout="constrained").add_subplot()


def retitle(ax: Axes, label: str) -> None:
    """Put `label` before the title that a plot has given its axes."""
    ax.set_title(f"{label}: {ax.get_title()}")


def legend_below(figure: Figure, source: Axes, *, columns: int) -> None:
    """Replace the panels' own legends by that of `source`, under them all."""
    for legend in filter(None, (ax.get_legend() for ax in figure.axes)):
        legend.remove()
    handles, labels = source.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.4)
