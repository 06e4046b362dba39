"""The argument DATA."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from softdeep.cli.options import BINARIZE, table_options
from softdeep.cli.terminal import note, showing_progress

if TYPE_CHECKING:
    from softdeep.learning import Dataset

DATA_HELP = (
    "DATA is a file (a 0/1 table, IDX, .mat, .npy, .npz), a folder of splits, a generated set "
    "(bars-and-stripes:4, shifting-bar:9,3, parity:5), or mnist, caltech or nltcs, which are read "
    "from the folder $SOFTDEEP_DATA or else downloaded once."
)
FIGURE_SUFFIXES = (".pdf", ".svg", ".png", ".csv")


def data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `binarize` and `table`, which say how to read its data."""
    return click.option("--binarize", **BINARIZE)(table_options(command))


def data_from(source: str, binarize: str | None, table: Mapping[str, Any]) -> "Dataset":
    """Return the data set that DATA names, and print the notes on how it was read."""
    from softdeep.learning import load_data

    with showing_progress():
        data = load_data(source, binarize=binarize, **table)
    for text in data.notes:
        note(text)
    return data
