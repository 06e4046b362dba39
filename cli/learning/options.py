"""The arguments MODEL and DATA, and checks on files to write."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from softdeep.cli.options import table_options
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
    binarize = click.option(
        "--binarize",
        metavar="HOW",
        help="Make bits of grey values: threshold, threshold:T, stochastic or stochastic:SEED.",
    )
    return binarize(table_options(command))


def data_from(source: str, binarize: str | None, table: Mapping[str, Any]) -> "Dataset":
    """Return the data set that DATA names, and print the notes on how it was read."""
    from softdeep.learning import load_data

    with showing_progress():
        data = load_data(source, binarize=binarize, **table)
    for text in data.notes:
        note(text)
    return data


def check_outputs(
    outputs: Mapping[str, tuple[str | None, tuple[str, ...]]], *inputs: str | None
) -> None:
    """Check the files to write, against inputs that may be folders of splits."""
    from softdeep.cli import outputs as checks
    from softdeep.learning.data.loading import split_files
    from softdeep.regions import InputError

    read = [path for path in inputs if path]
    for folder in list(filter(os.path.isdir, read)):
        with suppress(InputError):  # Reading the data will report it.
            read += map(str, split_files(Path(folder)).values())
    checks.check_outputs(outputs, *read)
