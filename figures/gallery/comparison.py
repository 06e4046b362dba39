"""Machines beside ReLU networks, with equally many hidden units and equally many parameters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from softdeep import regions
from softdeep.figures.style import MODEL_NAMES, MODELS, panels
from softdeep.regions import Architecture, extremes

LIMITS = {"hidden units": (3, 6, 9, 12), "parameters": (20, 40, 60, 80)}
TITLE = "Machines beside ReLU networks"
CAPTION = (
    "Linear regions on one input, with at most so many hidden units (a) or parameters (b). Marks "
    "are exact counts of the best construction that fits, among layers of nearly equal width, or "
    "any two layers for the DBM. Lines join the upper bounds for those layers; other layers may do "
    "better. Parameters are all the weights and biases that the layers allow."
)


@dataclass(frozen=True)
class Best:
    """A kind's hidden layers, the count of its construction on them, and their bound."""

    widths: tuple[int, ...]
    count: int
    bound: int


def _shapes(kind: str) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield hidden layers, after the count that the kind's construction should have on them."""
    for n in range(1, max(LIMITS["parameters"]) // 2):
        if kind == "rbm":
            yield n + 1, (n,)
        elif kind == "dbm":
            yield from ((2 ** min(a, n - a + 1), (a, n - a)) for a in range(1, n))
        else:
            for depth in range(1, n // (3 if kind == "relu" else 1) + 1):
                widths = tuple(n // depth + (k < n % depth) for k in range(depth))
                yield math.prod(width + 1 for width in widths), widths


def _size(kind: str, widths: tuple[int, ...], measure: str) -> int:
    if measure == "hidden units":
        return sum(widths)
    is_network = kind.startswith("relu")
    layers = (1, *widths, *[1] * is_network)
    seen = sum if kind in ("sdbm", "relu-skips") else lambda below: below[-1]
    weights = sum(layers[k] * seen(layers[:k]) for k in range(1, len(layers)))
    return weights + sum(layers) - is_network


@cache
def best(kind: str, measure: str, limit: int) -> Best:
    """Build the most promising construction within a limit, and count it."""
    fitting = [shape for shape in _shapes(kind) if _size(kind, shape[1], measure) <= limit]
    widths = max(fitting, key=lambda shape: shape[0])[1]
    if not kind.startswith("relu"):
        found = regions.search(Architecture((1, *widths), kind), steps=0, rng=0)
        return Best(widths, found.count, int(found.upper_bound))
    net = extremes.zigzag_network(widths, skips=kind != "relu")
    bound = extremes.serra_bound if kind == "relu" else extremes.layerwise_bound
    return Best(widths, regions.count_regions(net, definition="linear").value, bound(1, widths))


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
