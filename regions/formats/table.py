"""Tables of numbers, as people type them and as spreadsheets save them.

Nothing is skipped without a note, and a table that can be read in two ways is refused.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.containers import is_container, read_arrays
from softdeep.regions.formats.files import PathLike, reading, text_pieces
from softdeep.regions.formats.tables.frame import Frame
from softdeep.regions.formats.tables.from_arrays import as_text
from softdeep.regions.formats.tables.grid import Grid, read_grid
from softdeep.regions.formats.tables.layout import Layout
from softdeep.regions.formats.tables.lines import Line, content_lines
from softdeep.regions.formats.tables.options import Options
from softdeep.regions.formats.tables.values import to_numbers

MAX_TABLE_BYTES = 4_000_000_000

# The layout is judged by so many lines. A later line that does not fit it is an error.
_HEAD = 200
# These keep their structure in comments, and would pass for a table of other numbers.
_LOOKALIKES = {
    r"^# name: .*\n# type: (.*matrix|.*scalar|bool)$": (
        "this holds Octave's variables, and is no plain table; save it with -v7"
    ),
    r"^%%MatrixMarket": (
        "this is a Matrix Market file, and no plain table; open it with scipy.io.mmread, and save "
        "it as .npy or as SciPy's sparse .npz"
    ),
}


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers, and notes on how the file was read.

    Attributes
    ----------
    names, labels
        The header, and the index column, where the file has them.
    """

    rows: Array
    notes: tuple[str, ...]
    names: tuple[str, ...]
    labels: tuple[str, ...] = field(repr=False)
    _grid: Grid = field(repr=False)

    @property
    def lines(self) -> Array:
        """The number of the line that each row came from."""
        return self._grid.lines

    def texts(self, column: int) -> list[str]:
        """Return the cells of a column as they were written."""
        return list(self._grid.column(column))


def read_table(path: PathLike, **options: Any) -> Table:
    """Return the numbers in a text file, which may be gzipped, each exactly as written.

    A .npy, .npz, .mat or .safetensors file with one vector or matrix in it is a table too.

    Parameters
    ----------
    numbers
        ``"exact"`` gives ints and Fractions. ``"bits"`` gives uint8, and refuses all but 0 and 1.
        ``"compact"`` and ``"floats"`` give uint8 where that fits, and otherwise exact numbers or
        float64.
    may_be_column
        Whether one column is legal input, so that ``0,25`` alone on a line has two readings.
    separator, decimal, header, index, skip_lines, shortest_decimals
        What the flags of the same names settle; see docs/tables.md.
    """
    checked = Options(**options)
    with reading(path) as file:
        return table_in(*table_text(file, checked, MAX_TABLE_BYTES))


def table_text(file: BinaryIO, options: Options, max_bytes: int) -> tuple[Iterator[str], Options]:
    """Return the pieces of a table's text, and the options for it; an array is spelled out."""
    # Looking ahead leaves a pipe unread, so that text is never held whole.
    is_arrays = isinstance(file, io.BufferedReader) and is_container(file.peek(128)[:128])
    if is_arrays and (arrays := read_arrays(file)) is not None:
        return as_text(arrays, options)
    return text_pieces(file, max_bytes), options


def parse_table(text: str, **options: Any) -> Table:
    """Return the numbers in the text of a table; the options are those of `read_table`.

    Examples
    --------
    >>> parse_table("a; c\\n1; 0,5  # a comment\\n").rows.tolist()
    [[1, Fraction(1, 2)]]
    """
    return table_in([io.StringIO(text, newline=None).read()], Options(**options))


def table_in(pieces: Iterable[str], options: Options) -> Table:
    """Return the table in consecutive pieces of text."""
    pieces = iter(pieces)
    first = next(pieces, "")
    for mark, message in _LOOKALIKES.items():
        if re.search(mark, first, re.MULTILINE):
            raise InputError(message)
    blocks = content_lines(chain([first], pieces), options.skip_lines)
    head: list[Line] = []
    while len(head) < _HEAD and (block := next(blocks, None)):
        head += block
    layout = Layout.of(head[:_HEAD], options) if head else None
    if layout is None or not (data := head[layout.n_headings :]):
        nothing = Grid([], np.zeros((0, 0), np.uint8), np.zeros(0, np.int64), 0)
        return Table(to_numbers(nothing, options)[0], (), (), (), nothing)
    grid = read_grid(data[0], chain([data], blocks), layout.split)
    frame = Frame(grid, layout.header, options)
    frame.remove(may_be_from_pandas=layout.split.separator.join(grid.row(0)) == data[0][1])
    grid = frame.grid.joined()
    rows, remarks = to_numbers(grid, options)
    notes = (*layout.notes, *frame.notes, *remarks)
    return Table(rows, notes, tuple(frame.header), frame.labels, grid)
