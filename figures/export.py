"""A figure as a file. The same figure gives the same bytes: no date and no random name is in it."""

import io
from typing import Any

from matplotlib.figure import Figure

from softdeep.figures.plotted import as_csv
from softdeep.figures.style import paper_style
from softdeep.regions import InputError
from softdeep.regions.formats.files import PathLike, as_path, writing
from softdeep.regions.scalars import shown

DOTS_PER_INCH = 300

_CREATOR = "softdeep figure, format 1"
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"Creator": _CREATOR, "CreationDate": None},
    "svg": {"Creator": _CREATOR, "Date": None},
    "png": {"Software": _CREATOR},
}


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure as .pdf, .svg or .png, or the numbers that it plots as .csv.

    A PDF embeds TrueType fonts, and an SVG holds its text as outlines. An existing file is replaced
    only once the new one is complete.
    """
    if not isinstance(figure, Figure):
        raise InputError(f"expected a matplotlib Figure, such as ax.figure, got {shown(figure)}")
    data = figure_bytes(figure, format_of(path))
    with writing(path) as file:
        file.write(data)


def format_of(path: PathLike) -> str:
    """Return the format that a file's name asks for, or refuse the name."""
    suffix = as_path(path).suffix.lower().removeprefix(".")
    if suffix not in (*_METADATA, "csv"):
        raise InputError(
            f"cannot tell the format of {path}; end the name with .pdf, .svg, .png or .csv"
        )
    return suffix


def figure_bytes(figure: Figure, file_format: str) -> bytes:
    """Return the content of a ``"pdf"``, ``"svg"``, ``"png"`` or ``"csv"`` file."""
    if file_format == "csv":
        return as_csv(figure)
    # The layout starts from wherever the last drawing left the axes, and so would drift.
    places = [(ax, ax.get_position(original=True), ax.get_in_layout()) for ax in figure.axes]
    file, metadata = io.BytesIO(), _METADATA[file_format]
    with paper_style():
        figure.savefig(file, format=file_format, dpi=DOTS_PER_INCH, metadata=metadata)
    for ax, place, in_layout in places:
        ax.set_position(place)
        ax.set_in_layout(in_layout)
    return file.getvalue()
