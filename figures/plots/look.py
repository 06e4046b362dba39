"""What a user may set of a plot's look, in matplotlib's own keywords."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib import cbook
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from softdeep.figures.style import COLOUR_MAP
from softdeep.files import InputError, shown

Keywords = Mapping[str, Any]

# Of the axes' width and height before the layout, which may take a third of either away.
_LEGEND_ROOM = (0.65, 0.45)
_SMALLEST_POINTS = 5
_TIGHT = {
    "handlelength": 1.2,
    "handletextpad": 0.4,
    "labelspacing": 0.15,
    "borderpad": 0.2,
    "borderaxespad": 0.3,
}


@dataclass(frozen=True)
class Look:
    """Keywords for the parts of a plot. A part that has None is left out."""

    line: Keywords = field(default_factory=dict)
    legend: Keywords | None = field(default_factory=dict)
    labels: Keywords | None = field(default_factory=dict)
    colorbar: Keywords | None = field(default_factory=dict)
    cmap: Colormap = field(default_factory=lambda: COLOUR_MAP)

    @classmethod
    def of(
        cls,
        line: Keywords,
        *,
        legend: bool | str | Keywords = True,
        labels: bool | Keywords = True,
        colorbar: bool | Keywords = True,
        cmap: str | Colormap | None = None,
    ) -> "Look":
        """Have matplotlib try each option, so that a wrong one is refused before any counting."""
        legend = {"loc": legend} if isinstance(legend, str) else legend
        look = cls(
            _checked("line options", line, lambda given: Line2D([], [], **given), Line2D) or {},
            _checked(
                "legend", legend, lambda given: _axes().legend([Line2D([], [])], "x", **given)
            ),
            _checked("labels", labels, lambda given: Text().set(**given), Text),
            _checked("colorbar", colorbar, _try_colorbar),
        )
        if cmap is None:
            return look
        _checked("cmap", {"cmap": cmap}, lambda given: matplotlib.colormaps.get_cmap(**given))
        return replace(look, cmap=matplotlib.colormaps.get_cmap(cmap))

    def restyle(self, artist: Artist) -> None:
        """Give a line, or a collection of them, those of the line's properties that it has."""
        artist.set(**{k: v for k, v in self.line.items() if hasattr(artist, f"set_{k}")})

    def add_legend(self, ax: Axes, **usual: Any) -> None:
        """Add a legend of what has a name. Unless its size is given, it shrinks to fit the axes."""
        if self.legend is None or not ax.get_legend_handles_labels()[1]:
            return
        legend = ax.legend(**usual | dict(self.legend))
        if self.legend.keys() & {"fontsize", "prop", "bbox_to_anchor"}:
            return
        room = np.multiply(ax.get_window_extent().size, _LEGEND_ROOM)
        if (room < legend.get_window_extent().size).any():
            tight: Keywords = _TIGHT | usual | dict(self.legend)
            share = min(1, *room / ax.legend(**tight).get_window_extent().size)
            size = max(share * legend.prop.get_size_in_points(), _SMALLEST_POINTS)
            ax.legend(**tight, fontsize=size).set_in_layout(False)


PLAIN = Look()


def set_title(ax: Axes, title: str) -> None:
    """Give axes a title. One that would reach a neighbour takes another line, and then shrinks."""
    # The layout will widen the axes, and then take a fixed strip for their labels.
    text, room = ax.set_title(title), 1.25 * ax.get_window_extent().width - 0.4 * ax.figure.dpi
    if room < text.get_window_extent().width:
        longest = max(title.splitlines(), key=len)
        spaces = [place for place, character in enumerate(longest) if character == " "]
        for place in sorted(spaces, key=lambda place: abs(2 * place - len(longest)))[:1]:
            text.set_text(title.replace(longest, f"{longest[:place]}\n{longest[place + 1 :]}"))
        share = min(room / text.get_window_extent().width, 1)
        text.set_fontsize(max(share * float(text.get_fontsize()), _SMALLEST_POINTS))


def _axes() -> Axes:
    return Figure().add_subplot()


def _try_colorbar(given: Keywords) -> None:
    ax = _axes()
    ax.figure.colorbar(ScalarMappable(), **{"ax": ax, **given, "cax": None})


def _checked(
    name: str, option: object, use: Callable[[Keywords], object], kind: type[Artist] | None = None
) -> Keywords | None:
    """Return an option's keywords under their full names, or None for False."""
    if option is False or option is None:
        return None
    if option is True or option == {}:
        return {}
    if not isinstance(option, Mapping):
        raise InputError(f"{name} must be True, False or a dict of keywords, got {shown(option)}")
    try:
        given = dict(option) if kind is None else cbook.normalize_kwargs(dict(option), kind)
        use(given)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"matplotlib refuses the {name}: {error}") from None
    return given
