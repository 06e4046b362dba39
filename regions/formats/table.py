"""Tables of numbers, as people type them and as spreadsheets save them.

Nothing is skipped without a note, and a table that can be read in two ways is refused.
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.files import PathLike, read_text, reading
from softdeep.regions.scalars import Exact, is_number, parse_number, shown

_DECIMAL_COMMA = re.compile(r"[+\-−]?\d*,\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}")
# Words that stand for a missing or impossible value, and so belong to a row of data.
_NOT_A_NAME = re.compile(r"[+\-−]?(nan|inf|infinity|n/?a|null|none|true|false)|\W*\d.*", re.I)
_PRINTED_FLOAT = re.compile(r"[1-9]\d{15,}[1-9]")


@dataclass(frozen=True)
class Table:
    """Exact rows, and notes on how the file was read."""

    rows: Array
    notes: tuple[str, ...]


def read_table(path: PathLike) -> Table:
    """Return the numbers in a text file, each exactly as written."""
    with reading(path) as file:
        return parse_table(read_text(file))


def parse_table(text: str) -> Table:
    """Return the numbers in the text of a table.

    Examples
    --------
    >>> parse_table("a; c\\n1; 0,5  # a comment\\n").rows.tolist()
    [[1, Fraction(1, 2)]]
    """
    numbered = enumerate(re.split(r"\r\n|\r|\n", text.rstrip("\x1a")), start=1)
    lines = {
        n: kept for n, line in numbered if (kept := _without_comment(line)).strip(' \t,;"\xa0')
    }
    separator = _separator(lines.values())
    cells = {n: _cells(n, line, separator) for n, line in lines.items()}
    notes, header = [], []
    for n, row in list(cells.items()):
        if not _is_heading(row):
            break
        notes.append(f"line {n} has no numbers, and is taken as a title or header")
        header = cells.pop(n)
    if not cells:
        if notes:
            raise InputError("no line holds just numbers; is this the right file?")
        return Table(np.zeros((0, 0), dtype=object), ())
    notes += _drop_frame(cells, header)
    return Table(_numbers(cells), (*notes, *_float_notes(cells)))


def _separator(lines: Iterable[str]) -> str | None:
    """Return the mark between the cells of the data, or None for spaces."""
    data = "\n".join(
        re.sub(r",[ \t]+", ",", line.strip())
        for line in lines
        if not _is_heading(re.split(r'[\s,;"]+', line))
    )
    return next((mark for mark in ";\t," if mark in data), None)


def _without_comment(line: str) -> str:
    # A spreadsheet's #N/A or #DIV/0! is a bad cell, and must not pass as a comment.
    return re.split(r"#(?!N/A|[A-Z/0]+[!?])", line, maxsplit=1)[0]


def _is_heading(cells: list[str]) -> bool:
    """Return whether a line begins with a word, and has more words than numbers."""
    filled = [cell for cell in cells if cell]
    words = [not is_number(cell) and not _NOT_A_NAME.fullmatch(cell) for cell in filled]
    return bool(words) and words[0] and 2 * sum(words) > len(words)


def _cells(n: int, line: str, separator: str | None) -> list[str]:
    if separator is None or (separator == "\t" and "," not in line and " " in line.strip()):
        return re.sub(r"\s*/\s*", "/", line).split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"line {n}: {error}") from None
    return [cell.strip() for cell in cells]


def _drop_frame(cells: dict[int, list[str]], header: list[str]) -> list[str]:
    """Remove blank columns at the edges, and the row and column numbers that pandas writes."""
    notes, rows = [], list(cells.values())
    for edge, side in ((-1, "last"), (0, "first")):
        while all(not row[edge] for row in rows):
            has_name = len(header) == len(rows[0])
            if has_name and header[edge]:
                raise InputError(f"column {shown(header[edge])} is empty; fill it or delete it")
            notes.append(f"the {side} column is blank, and is left out")
            for row in rows + [header] * has_name:
                del row[edge]
    counting = [str(i) for i in range(max(len(rows), len(rows[0])))]
    if not header and len(rows) > 1 and rows[0] == ["", *counting[: len(rows[0]) - 1]]:
        first = next(iter(cells))
        notes.append(f"line {first} numbers the columns, and is taken as a header")
        header, rows = cells.pop(first), rows[1:]
    if len(header) == len(rows[0]) > 1 and header[0].lower() in ("", "unnamed: 0", "index"):
        notes.append("the first column has no name of its own, and is taken as an index")
        for row in rows:
            del row[0]
    elif 1 < len(header) == len(rows[0]) - 1 and _count_up([row[0] for row in rows]):
        raise InputError(
            "the first column has no name and may only number the rows; delete it if so, and "
            "otherwise name it or put # before the header"
        )
    elif not header and len(rows[0]) > 2 and rows[0] == counting[: len(rows[0])]:
        notes.append(
            f"line {next(iter(cells))} is read as data; delete it if it numbers the columns"
        )
    return notes


def _count_up(cells: list[str]) -> bool:
    return any(cells == [str(i + first) for i in range(len(cells))] for first in (0, 1))


def _numbers(cells: dict[int, list[str]]) -> Array:
    first, width = next((n, len(row)) for n, row in cells.items())
    known: dict[str, Exact] = {}
    for n, row in cells.items():
        for column, cell in enumerate(row, start=1):
            if cell not in known:
                known[cell] = _number(cell, f"line {n}, column {column}")
        if len(row) != width:
            raise InputError(f"line {n} has {len(row)} numbers, but line {first} has {width}")
    return np.array([[known[cell] for cell in row] for row in cells.values()], dtype=object)


def _number(cell: str, place: str) -> Exact:
    if not cell:
        raise InputError(f"{place} is empty; write 0 if that is meant")
    if _GROUPED.fullmatch(cell):
        raise InputError(
            f"{place}: {shown(cell)} may mean {cell.replace(',', '.')} or {cell.replace(',', '')}; "
            "write one of those"
        )
    return parse_number(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell, place)


def _float_notes(cells: dict[int, list[str]]) -> list[str]:
    for n, row in cells.items():
        for cell in row:
            if "." in cell and _PRINTED_FLOAT.search(re.split("[eE]", cell)[0].replace(".", "")):
                return [
                    f"line {n}: {shown(cell)} looks like a printed float. Digits are taken as "
                    "written, which can split a coincidence; write 0.1 or 1/3 if that is meant"
                ]
    return []
