"""Tables of numbers, as people type them and as spreadsheets save them.

Nothing is skipped without a note, and a table that can be read in two ways is refused.
"""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from softdeep.files.arrays import is_container, read_arrays
from softdeep.files.errors import InputError, remedy
from softdeep.files.scalars import Array, shown
from softdeep.files.streams import PathLike, reading, text_pieces
from softdeep.files.tables.dialect import Dialect, NumberedLine, content_lines
from softdeep.files.tables.grid import Grid, read_grid
from softdeep.files.tables.margins import Margins
from softdeep.files.tables.options import TableOptions
from softdeep.files.tables.values import array_to_numbers, to_numbers

MAX_TABLE_BYTES = 4_000_000_000
ONLY_SHORTEST = remedy("it takes only {}", ("shortest_decimals", True))
# The dialect is judged by so many lines. A later line that does not fit it is an error.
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
    _cells: Grid | Array = field(repr=False)

    @property
    def lines(self) -> Array:
        """The number of the line that each row came from."""
        return self._cells.lines if isinstance(self._cells, Grid) else np.arange(len(self.rows)) + 1

    def texts(self, column: int) -> list[str]:
        """Return the cells of a column as they were written."""
        if isinstance(self._cells, Grid):
            return list(self._cells.column(column))
        return [
            str(Decimal(x) if isinstance(x, float) else x) for x in self._cells[:, column].tolist()
        ]


def read_table(
    path: PathLike,
    *,
    numbers: str = "exact",
    may_be_column: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    skip_lines: int = 0,
    shortest_decimals: bool = False,
) -> Table:
    """Return the numbers in a text file, which may be compressed, each exactly as written.

    A .npy, .npz, .mat or .safetensors file with one vector or matrix in it is a table too.

    Parameters
    ----------
    path
        The file.
    numbers
        ``"exact"`` gives ints and Fractions. ``"bits"`` gives uint8, and refuses all but 0 and 1.
        ``"compact"`` and ``"floats"`` give uint8 where that fits, and otherwise exact numbers or
        float64.
    may_be_column
        Whether one column is legal input, so that ``0,25`` alone on a line has two readings.
    separator, decimal, header, index, skip_lines, shortest_decimals
        What the flags of the same names settle; see docs/tables.md.

    Returns
    -------
    Table
        The rows, and notes on how they were read.
    """
    checked = TableOptions(
        numbers, may_be_column, separator, decimal, header, index, skip_lines, shortest_decimals
    )
    with reading(path) as file:
        return array_table(file, checked) or table_in(text_pieces(file, MAX_TABLE_BYTES), checked)


def array_table(file: BinaryIO, options: TableOptions) -> Table | None:
    """Return the one vector or matrix of a file of arrays; None, with nothing read, for text."""
    is_arrays = isinstance(file, io.BufferedReader) and is_container(file.peek(128)[:128])
    if not is_arrays or (arrays := read_arrays(file)) is None:
        return None
    dialect = options.separator, options.decimal, options.header, options.index
    if options.skip_lines or any(option is not None for option in dialect):
        raise InputError("this is an array, and has no text to apply the options to", ONLY_SHORTEST)
    if len(arrays) != 1:
        raise InputError(f"expected one array, and this file has {shown(sorted(arrays))}")
    (array,) = arrays.values()
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError(
            f"expected a vector or a matrix of numbers, got {array.dtype!s:.40} of shape "
            f"{shown(array.shape)}"
        )
    matrix = np.atleast_2d(array) if array.size else np.zeros((0, 0), np.uint8)
    rows, notes = array_to_numbers(matrix, options)
    return Table(rows, tuple(notes), (), (), matrix)


def parse_table(text: str, **options: Any) -> Table:
    """Return the numbers in the text of a table; the options are those of `read_table`.

    Examples
    --------
    >>> parse_table("a; c\\n1; 0,5  # a comment\\n").rows.tolist()
    [[1, Fraction(1, 2)]]
    """
    return table_in([io.StringIO(text, newline=None).read()], TableOptions(**options))


def table_in(pieces: Iterable[str], options: TableOptions) -> Table:
    """Return the table in consecutive pieces of text."""
    pieces = iter(pieces)
    first = next(pieces, "")
    for mark, message in _LOOKALIKES.items():
        if re.search(mark, first, re.MULTILINE):
            raise InputError(message)
    blocks = content_lines(chain([first], pieces), options.skip_lines)
    head: list[NumberedLine] = []
    while len(head) < _HEAD and (block := next(blocks, None)):
        head += block
    dialect = Dialect.of(head[:_HEAD], options) if head else None
    if dialect is None or not (data := head[dialect.n_headings :]):
        nothing = Grid([], np.zeros((0, 0), np.uint8), np.zeros(0, np.int64), 0)
        return Table(to_numbers(nothing, options)[0], (), (), (), nothing)
    grid = read_grid(data[0], chain([data], blocks), dialect.split)
    margins = Margins(grid, dialect.header, options)
    margins.remove(may_be_from_pandas=dialect.split.separator.join(grid.row(0)) == data[0][1])
    grid = margins.grid.joined()
    rows, remarks = to_numbers(grid, options)
    notes = (*dialect.notes, *margins.notes, *remarks)
    return Table(rows, notes, tuple(margins.header), margins.labels, grid)
