"""The cells of a table, with each distinct text stored once. A large table has few of them."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from softdeep.files.errors import InputError, Remedy, TooLargeError, remedy
from softdeep.files.scalars import Array, shown
from softdeep.files.tables.cells import is_numeric, plain
from softdeep.files.tables.dialect import NumberedLine, Splitter

MAX_CELLS = 1_000_000_000
MAX_DISTINCT = 10_000_000

_STEP = 1 << 20
_WIDE = 8


@dataclass(frozen=True)
class Grid:
    """Cell (i, j) is ``texts[codes[i, j]]``, on line ``lines[i]`` in column ``first_column + j``.

    Attributes
    ----------
    n_blank
        The most blank cells that any line ends with; they are not part of the grid.
    aside
        The first column of a wide table, until it is `joined`; meanwhile its codes repeat those of
        the second. It may be an index, whose many texts would lengthen every code.
    chosen
        The numbers of its columns in the file, if the user chose them.
    """

    texts: list[str]
    codes: Array
    lines: Array
    n_blank: int
    aside: list[str] = field(default_factory=list)
    first_column: int = 1
    chosen: list[int] = field(default_factory=list)

    def row(self, i: int) -> list[str]:
        """Return the cells of a row."""
        cells = [plain(self.texts[code]) for code in self.codes[i].tolist()]
        return [plain(self.aside[i]), *cells[1:]] if self.aside else cells

    def column(self, j: int) -> Iterator[str]:
        """Yield the cells of a column."""
        if self.aside and j == 0:
            return map(plain, self.aside)
        return (plain(self.texts[code]) for code in self.codes[:, j])

    def without_first_row(self) -> "Grid":
        """Return the rest of the grid."""
        return replace(self, codes=self.codes[1:], lines=self.lines[1:], aside=self.aside[1:])

    def without_first_columns(self, count: int) -> "Grid":
        """Return the rest of the grid."""
        first = self.first_column + count
        return replace(self, codes=self.codes[:, count:], aside=[], first_column=first)

    def joined(self) -> "Grid":
        """Return the grid with codes for all its cells. This one is of no more use."""
        if not self.aside:
            return self
        known = _Codes(self.texts)
        column = [known[text] for text in self.aside]
        codes = self.codes.astype(np.min_scalar_type(len(known)), copy=False)
        codes[:, 0] = column
        return replace(self, texts=list(known), codes=codes, aside=[])

    def with_columns(self, numbers: list[int]) -> "Grid":
        """Return the columns of a joined grid that have these numbers in the file."""
        codes = self.codes[:, [number - self.first_column for number in numbers]]
        return replace(self, codes=np.ascontiguousarray(codes), chosen=numbers)

    def with_rows(self, numbers: list[int]) -> "Grid":
        """Return some rows of a joined grid, counted from 1."""
        places = [number - 1 for number in numbers]
        return replace(self, codes=self.codes[places], lines=self.lines[places])

    def used(self) -> list[int]:
        """Return the codes that occur."""
        seen = np.zeros(len(self.texts), dtype=bool)
        for rows in self._steps():
            seen[self.codes[rows]] = True
        return np.flatnonzero(seen).tolist()

    def find(self, code: int) -> tuple[int, int]:
        """Return the row and the column of the first cell with this code."""
        i, j = divmod(int((self.codes == code).argmax()), self.codes.shape[1])
        return i, j

    def place(self, i: int, j: int) -> str:
        """Return where a cell is in the file."""
        return f"line {self.lines[i]}, column {self.column_number(j)}"

    def column_number(self, j: int) -> int:
        """Return the number that a column has in the file."""
        return self.chosen[j] if self.chosen else self.first_column + j

    def filled_with(self, values: Array) -> Array:
        """Return the table with ``values[code]`` in each cell."""
        table = np.empty(self.codes.shape, values.dtype)
        for rows in self._steps():
            table[rows] = values[self.codes[rows]]
        return table

    def _steps(self) -> Iterator[slice]:
        step = max(1, _STEP // max(1, self.codes.shape[1]))
        return (slice(start, start + step) for start in range(0, len(self.codes), step))


class _Codes(dict[str, int]):
    """Numbers the texts as they come. A digit is its own code, which `_digits` relies on."""

    def __init__(self, texts: Iterable[str] = "0123456789") -> None:
        super().__init__((text, code) for code, text in enumerate(texts))

    def __missing__(self, text: str) -> int:
        self[text] = code = len(self)
        if code > MAX_DISTINCT:
            raise TooLargeError(f"a table may have {MAX_DISTINCT:,} different numbers at most")
        return code


def read_grid(first: NumberedLine, blocks: Iterable[list[NumberedLine]], split: Splitter) -> Grid:
    """Return the cells of the lines in `blocks`, which must all be as wide as the `first`."""
    codes, parts, numbers, n_blank = _Codes(), [], array("q"), 0
    width = len(_trimmed(split(*first)))
    aside: list[str] = []
    for block in blocks:
        numbers.extend(number for number, _ in block)
        if len(numbers) * width > MAX_CELLS:
            raise TooLargeError(f"a table may have {MAX_CELLS:,} cells at most")
        if width >= _WIDE and (found := _digits(block, split.separator, width)):
            aside += found[0]
            parts.append(found[1])
            continue
        cells: list[str] = []
        for line in block:
            row = split(*line)
            if len(row) != width or not row or not row[-1].strip():
                n_blank, row = max(n_blank, len(row) - width), _trimmed(row)
                if len(row) != width:
                    raise _unequal(first, line, split)
            if width >= _WIDE:
                aside.append(row[0])
                row[0] = row[1]
            cells += row
        part = np.fromiter(map(codes.__getitem__, cells), np.uint32, len(cells))
        parts.append(part.astype(np.min_scalar_type(len(codes))).reshape(len(block), width))
    return Grid(list(codes), np.concatenate(parts), np.array(numbers), n_blank, aside)


def _digits(
    block: list[NumberedLine], separator: str, width: int
) -> tuple[list[str], Array] | None:
    """Return the first cells and the codes of lines that go on in single digits, or None."""
    length = 2 * (width - 1)
    firsts = [text[:-length] for _, text in block]
    if not all(map(str.isalnum, firsts)):
        return None
    data = "".join([text[-length:] for _, text in block]).encode("ascii", "replace")
    table = np.frombuffer(data, np.uint8).reshape(len(block), length)
    digits = table[:, 1::2] - np.uint8(ord("0"))
    if (table[:, ::2] != ord(separator)).any() or digits.max() > 9:
        return None
    return firsts, np.hstack([digits[:, :1], digits])


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _unequal(first: NumberedLine, other: NumberedLine, split: Splitter) -> InputError:
    rows = {number: split(number, text) for number, text in (first, other)}
    sizes = {number: len(_trimmed(row)) for number, row in rows.items()}
    short = min(sizes, key=sizes.__getitem__)
    if len(rows[short]) >= max(sizes.values()):
        return InputError(
            f"line {short}, column {sizes[short] + 1} is empty", "write 0 if that is meant"
        )
    hints = {
        first[0]: remedy("if it is a title, say {}", ("skip_lines", first[0])),
        other[0]: remedy("put # before a remark"),
    }
    for number, row in rows.items():
        # The first cell of a longer row may be its label.
        for j, cell in enumerate(row):
            if cell.strip() and not is_numeric(cell) and (j or number == short):
                return InputError(
                    f"line {number}, column {j + 1}: {shown(cell.strip())} is not a number",
                    hints[number],
                )
    hint: Remedy | str = ""
    if split.separator == "," and max(sizes.values()) == 2:
        hint = remedy("if commas are decimal marks, say {}", ("decimal", "comma"))
    elif short == first[0] == other[0] - 1:
        hint = remedy("if that line is a header or gives the sizes, say {}", ("skip_lines", short))
    return InputError(
        f"line {other[0]} has {sizes[other[0]]} numbers, but line {first[0]} has {sizes[first[0]]}",
        hint,
    )
