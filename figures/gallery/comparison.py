"""Machines beside ReLU networks, with equally many hidden units and equally many parameters."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from softdeep import regions
from softdeep.figures.style import MODEL_NAMES, MODELS, panels
from softdeep.regions import Architecture, extremes

LIMITS = {"hidden units": (3, 6, 9, 12), "parameters": (15, 30, 45, 60)}
TITLE = "Machines beside ReLU networks"
CAPTION = (
    "Linear regions on one input, with at most so many hidden units (a) or parameters (b). Marks "
    "are exact counts of the best construction that we have. Lines join upper bounds, which hold "
    "for any layers of that size and need not be attained. Parameters are all the weights and "
    "biases that the layers allow, so skip connections are paid for even where they are zero."
)
Widths = tuple[int, ...]


@dataclass(frozen=True)
class Best:
    """The best construction's hidden layers and count, and a bound for any layers of that size."""

    widths: Widths
    count: int
    bound: int


def _size(kind: str, widths: Widths, measure: str) -> int:
    if measure == "hidden units":
        return sum(widths)
    is_network = kind.startswith("relu")
    layers = (1, *widths, *[1] * is_network)
    seen = sum if kind in ("sdbm", "relu-skips") else lambda below: below[-1]
    weights = sum(layers[k] * seen(layers[:k]) for k in range(1, len(layers)))
    return weights + sum(layers) - is_network


def _shapes(kind: str, measure: str, limit: int, start: Widths = ()) -> Iterator[Widths]:
    """Yield the hidden layers that fit, but for those with the bound of a smaller one.

    A DBM's bound depends on its first two layers. With all links, their order does not matter.
    """
    if len(start) == {"rbm": 1, "dbm": 2}.get(kind):
        return
    for n in range(1, (start[-1] if start and kind != "dbm" else limit) + 1):
        if _size(kind, widths := (*start, n), measure) <= limit:
            yield widths
            yield from _shapes(kind, measure, limit, widths)


def _best_chain(score: Callable[[Widths], int], measure: str, limit: int) -> Widths:
    """Return the layers without skips that score most, if a better end makes a better whole."""

    def cost(below: int, n: int) -> int:
        return n if measure == "hidden units" else n * (below + 1)

    @cache
    def after(below: int, left: int) -> Widths:
        output = measure == "parameters"
        fitting = (n for n in range(1, left + 1) if cost(below, n) + output * (n + 1) <= left)
        return max([(), *((n, *after(n, left - cost(below, n))) for n in fitting)], key=score)

    return after(1, limit)


def _folds(widths: Widths) -> int:
    return math.prod(map(extremes.zigzag_folds, widths))


def _best_network(kind: str, measure: str, limit: int) -> Best:
    if skips := kind == "relu-skips":
        bound = partial(extremes.layerwise_bound, 1)
        widths = loosest = max(_shapes(kind, measure, limit), key=bound)
    else:
        bound = partial(extremes.serra_bound, 1)
        widths, loosest = (_best_chain(score, measure, limit) for score in (_folds, bound))
    net = extremes.zigzag_network(widths, skips=skips)
    return Best(widths, regions.count_regions(net, definition="linear").value, bound(loosest))


@cache
def best(kind: str, measure: str, limit: int) -> Best:
    """Count the best construction within a limit, and bound every model within it."""
    if kind.startswith("relu"):
        return _best_network(kind, measure, limit)
    shapes = {widths: Architecture((1, *widths), kind) for widths in _shapes(kind, measure, limit)}
    bounds = {widths: int(regions.upper_bound(shape)) for widths, shape in shapes.items()}
    found = Best((), 0, max(bounds.values()))
    for widths in sorted(bounds, key=bounds.__getitem__, reverse=True):
        if bounds[widths] > found.count:
            count = regions.search(shapes[widths], steps=0, rng=0).count
            found = Best(widths, count, found.bound) if count > found.count else found
    return found


def draw(width: str) -> Figure:
    """Draw each kind's best count and bound against both measures of size."""
    figure, axes = panels(width, 2, 3.1 if width == "page" else 2.5)
    for ax, letter, (measure, limits) in zip(axes, "ab", LIMITS.items(), strict=True):
        for kind, look in MODELS.items():
            rows, name = [best(kind, measure, limit) for limit in limits], MODEL_NAMES[kind]
            line: dict[str, Any] = look | {"marker": ""}
            ax.plot(limits, [r.bound for r in rows], label=f"{name} bound", **line)
            # It ties with the sDBM at equal units, and would hide it.
            hollow = {"markersize": 10, "markerfacecolor": "none"} if kind == "relu-skips" else {}
            dots: dict[str, Any] = look | {"linestyle": "none"} | hollow
            ax.plot(limits, [r.count for r in rows], label=f"{name} best", **dots)
        ax.set(yscale="log", xticks=limits, xlabel=measure, ylabel="linear regions")
        ax.margins(0.07)
        ax.set_title(f"({letter}) equal {measure}")
        ax.yaxis.set_minor_locator(NullLocator())
    keys = [Line2D([], [], label=MODEL_NAMES[kind], **look) for kind, look in MODELS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=5 if width == "page" else 3)
    bound = Line2D([], [], color="#666666", label="upper bound")
    known = Line2D([], [], color="#666666", label="best known", linestyle="none", marker="o")
    axes[0].legend(handles=[bound, known], loc="upper left")
    return figure


def table() -> tuple[list[str], list[list[str]]]:
    """Return the numbers of the figure."""
    return ["at most", "kind", "hidden layers", "best known", "upper bound"], [
        [
            f"{limit} {measure}",
            MODEL_NAMES[kind],
            ",".join(map(str, (row := best(kind, measure, limit)).widths)),
            str(row.count),
            str(row.bound),
        ]
        for measure, limits in LIMITS.items()
        for limit in limits
        for kind in MODELS
    ]
