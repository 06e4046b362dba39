"""Kiwaki's Figures 5, 6, 9 and 10: samples from a trained machine."""

import math
import textwrap
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softdeep import learning
from softdeep.figures.style import WIDTHS, PrintFigure, check_width, paper_style
from softdeep.files import Array, InputError
from softdeep.learning import Dataset
from softdeep.regions import Machine
from softdeep.regions.display import KIND_NAMES
from softdeep.regions.machines import check_machine

SWEEPS = 1000
EVERY = 20
_MARGIN, _TALLEST = 0.05, 8
_PAPER = colormaps["gray_r"].with_extremes(bad="white")
# Off pixels are light grey, so that each image stands out from the page.
_DARKNESS = {"vmin": -0.14, "vmax": 1}
_SIDE = 12
_ROWS = 2000


@dataclass(frozen=True)
class Trained:
    """A machine, its data, and a phrase that says where the machine comes from."""

    machine: Machine
    data: Dataset
    origin: str = "A given"

    def __post_init__(self) -> None:
        check_machine(self.machine)
        if not isinstance(self.data, Dataset):
            raise InputError("data must be a Dataset, as learning.load_data returns")
        if self.data.n_visible != self.machine.n_visible:
            raise InputError(
                f"{self.data.name} has rows of {self.data.n_visible} bits, "
                f"but the machine has {self.machine.n_visible} visible units"
            )


def nearest_figure(width: str, source: Trained, seed: int = 0) -> Figure:
    """Draw independent samples, each beside its nearest training and test rows."""
    check_width(width)
    drawn = learning.sample(source.machine, 24 if width == "page" else 12, rng=seed)
    how = "exact draws" if drawn.method == "exact" else f"chains after {SWEEPS:,} sweeps from noise"
    return draw_nearest(width, source, drawn.probabilities, how)


def draw_nearest(width: str, source: Trained, chances: Array, how: str) -> Figure:
    """Draw given pixel probabilities beside their nearest rows; `how` says how they were drawn."""
    data = source.data
    splits = {name: data.splits[name] for name in ("train", "test") if name in data.splits}
    columns = {"sample": chances} | {
        name: rows[learning.nearest_rows(chances, rows)] for name, rows in splits.items()
    }
    cells = np.stack([_images(data, rows) for rows in columns.values()], axis=1)
    across = min(len(cells), (6 if width == "page" else 3) if _is_compact(cells) else 1)
    figure, ax, step = _sheet(width, source, cells, across, how, header=0.15)
    image = cells.shape[-1]
    for cell in range(across):
        for i, name in enumerate(columns):
            x = cell * step + i * (image + _gap(image)) + (image - 1) / 2
            above = {
                "xytext": (0, 2),
                "textcoords": "offset points",
                "ha": "center",
                "va": "bottom",
            }
            ax.annotate(name, (x, -0.5), size="small", annotation_clip=False, **above)  # type: ignore[arg-type]
    return figure


def chain_figure(width: str, source: Trained, seed: int = 0) -> Figure:
    """Draw consecutive states of one Gibbs chain."""
    check_width(width)
    size = 100 if width == "page" else 60
    drawn = learning.consecutive_samples(source.machine, size, every=EVERY, sweeps=SWEEPS, rng=seed)
    return draw_chain(width, source, drawn.probabilities, f"one chain, every {EVERY} sweeps")


def draw_chain(width: str, source: Trained, chances: Array, how: str) -> Figure:
    """Draw given pixel probabilities in reading order; `how` says how they were drawn."""
    cells = _images(source.data, chances)[:, None]
    across = min(len(cells), (20 if width == "page" else 10) if _is_compact(cells) else 2)
    return _sheet(width, source, cells, across, f"{how}, in reading order", header=0)[0]


def _images(data: Dataset, rows: Array) -> Array:
    return np.asarray(data.images(rows), dtype=np.float64)


def _is_compact(cells: Array) -> bool:
    """Return whether these are images, and not strips."""
    return bool(cells.shape[-1] <= 3 * cells.shape[-2])


def _gap(pixels: int) -> int:
    return max(1, pixels // 14)


def _sheet(
    width: str, source: Trained, cells: Array, across: int, how: str, *, header: float
) -> tuple[Figure, Axes, int]:
    """Lay out cells of shape (count, images, height, width), and return the pixels for each."""
    count, images, high, wide = cells.shape
    gap, down = _gap(wide), -(-count // across)
    step = images * (wide + gap) + 2 * gap * (images > 1)
    drop = high + (_gap(high) * (1 + (images > 1)))
    sheet = np.full((down * drop, across * step), np.nan)
    for number, i in np.ndindex(count, images):
        top, left = number // across * drop, number % across * step + i * (wide + gap)
        sheet[top : top + high, left : left + wide] = cells[number, i]
    sheet = sheet[: (down - 1) * drop + high, : (across - 1) * step + images * (wide + gap) - gap]
    lines = textwrap.wrap(_credit(source, how), int(19 * WIDTHS[width]), break_on_hyphens=False)
    # In inches. Strips are stretched, so that they can be seen, and a tall sheet is narrowed.
    full, foot = WIDTHS[width] - 2 * _MARGIN, 0.135 * len(lines) + 2 * _MARGIN
    natural = full * sheet.shape[0] / sheet.shape[1]
    height = min(max(natural, 0.08 * down), _TALLEST)
    total = foot + height + header + _MARGIN
    figure = PrintFigure(figsize=(WIDTHS[width], total))
    share = full * min(1, height / natural) / WIDTHS[width]
    ax = figure.add_axes(((1 - share) / 2, foot / total, share, height / total))
    ax.imshow(sheet, _PAPER, aspect="auto", interpolation="nearest", label="pixels", **_DARKNESS)  # type: ignore[arg-type]
    ax.set_axis_off()
    look = {"ha": "center", "va": "bottom", "size": 8, "linespacing": 1.15, "parse_math": False}
    figure.text(0.5, _MARGIN / total, "\n".join(lines), **look)  # type: ignore[arg-type]
    return figure, ax, step


def _credit(source: Trained, how: str) -> str:
    machine = source.machine
    sizes = "-".join(map(str, machine.layers))
    # A figure is for others to see, so it names the file and not the folders above it.
    name = source.data.name
    described = (PurePath(name).name or name) + source.data.description.removeprefix(name)
    data = "".join(c if c.isprintable() else "?" for c in described)
    return f"{source.origin} {sizes} {KIND_NAMES[machine.architecture.kind]}; {how}. Data: {data}."


@cache
def on_stripes() -> Trained:
    """Return the machine that stands in for the paper's on MNIST."""
    return _trained(learning.load_data("bars-and-stripes:8"), l2=0.012)


@cache
def on_ellipses() -> Trained:
    """Return the machine that stands in for the paper's on the Caltech silhouettes."""
    random = np.random.default_rng(0)
    y, x = np.indices((_SIDE, _SIDE)).reshape(2, 1, -1) - (_SIDE - 1) / 2
    ranges = np.array([(-1.5, 1.5), (-1.5, 1.5), (3, 6), (1.5, 3.5), (0, np.pi)])
    shapes = random.uniform(ranges[:, 0], ranges[:, 1], (2 * _ROWS, 5))
    across, up, long, short, angle = shapes.T[..., None]
    along = (x - across) * np.cos(angle) + (y - up) * np.sin(angle)
    aside = (y - up) * np.cos(angle) - (x - across) * np.sin(angle)
    train, test = np.split(((along / long) ** 2 + (aside / short) ** 2 <= 1).astype(np.uint8), 2)
    data = Dataset("generated ellipses", train, test=test, image_shape=(_SIDE, _SIDE))
    return _trained(data, l2=0.001)


def _trained(data: Dataset, *, l2: float) -> Trained:
    updates = 1500
    training = learning.train(
        data,
        hidden=(32, 8, 8, 8),
        kind="sdbm",
        updates=updates,
        batch_size=50,
        positive_sweeps=1,
        negative_sweeps=2,
        learning_rate=0.2,
        l2=l2,
        eta=0,
        record_every=updates,
        rng=0,
    )
    return Trained(training.machine, data, "Not the paper's model: a small, briefly trained")


def samples_figure(
    machine: Machine,
    drawn: learning.Samples,
    data: Dataset | None,
    shape: tuple[int, int] | None,
    how: str,
    is_chain: bool,
) -> Figure:
    """Draw given samples, as images of `shape` if there is one; `how` says how they were drawn."""
    side = math.isqrt(machine.n_visible)
    square = (side, side) if side * side == machine.n_visible else None
    layout = data or Dataset("none given", drawn.visible, image_shape=square)
    source = Trained(machine, replace(layout, image_shape=shape) if shape else layout)
    draw = draw_chain if is_chain or data is None else draw_nearest
    with paper_style():
        return draw("page", source, drawn.probabilities, how)
