"""A grid of cells as an array of numbers."""

import re

import numpy as np

from softdeep.regions.arrays import Array, approximately
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.formats.tables.cells import (
    CellReader,
    is_numeric,
    is_word,
    printed_float_remark,
)
from softdeep.regions.formats.tables.grid import MAX_CELLS, Grid
from softdeep.regions.formats.tables.options import Options
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import Exact, shown


def to_numbers(grid: Grid, options: Options) -> tuple[Array, list[str]]:
    """Return the table in the form that `options.numbers` names, and notes on its numbers."""
    used = grid.used()
    if options.numbers == "bits" and (words := _from_words(grid, used)) is not None:
        return words, []
    values = _values(grid, used, options)
    if options.numbers != "exact" and all(type(v) is int and 0 <= v < 256 for v in values):
        return grid.filled_with(values.astype(np.uint8)), []
    if options.numbers == "floats":
        floats = approximately(values)
        for code in np.flatnonzero(np.isnan(floats))[:1].tolist():
            raise TooLargeError(f"{grid.place(*grid.find(code))} is past the range of floats")
        return grid.filled_with(floats), []
    for code in [] if options.shortest_decimals else used:
        if remark := printed_float_remark(grid.texts[code]):
            return grid.filled_with(values), [f"{grid.place(*grid.find(code))}: {remark}"]
    return grid.filled_with(values), []


def _values(grid: Grid, used: list[int], options: Options) -> Array:
    reader = CellReader((grid.texts[code] for code in used), options)

    def read(code: int, place: str) -> Exact:
        value = reader(grid.texts[code], place)
        if options.numbers == "bits" and value not in (0, 1):
            raise InputError(f"{place}: {shown(grid.texts[code].strip())} is not a bit, 0 or 1")
        return value

    values = np.zeros(len(grid.texts), dtype=object)
    for done, code in enumerate(used):
        try:
            values[code] = read(code, "")
        except InputError as error:
            # Finding a cell takes a pass over the table, so only a bad one is looked for.
            i, j = grid.find(code)
            raise type(error)(f"{grid.place(i, j)}{error}{_hint(grid, i, j)}") from None
        if done % 50_000 == 49_999:
            report_progress("reading numbers", done / len(used))
    report_progress("reading numbers", 1.0)
    return values


def _hint(grid: Grid, i: int, j: int) -> str:
    cell = grid.row(i)[j]
    if not cell or is_numeric(cell) or i > 0 or len(grid.lines) < 2:
        return ""
    if not any(map(is_numeric, grid.column(j))):
        return "; if this column labels the rows, " + ("delete it" if j else "say --index")
    return "; if this line names the columns, say --header" if is_word(cell) else ""


def _from_words(grid: Grid, used: list[int]) -> Array | None:
    """Return the bits of rows that are typed as one word, such as 0110, or None."""
    if grid.codes.shape[1] != 1 or not all(
        re.fullmatch(r"\s*[01]{2,}\s*", grid.texts[code]) for code in used
    ):
        return None
    words = list(grid.column(0))
    for i, word in enumerate(words):
        if len(word) != len(words[0]):
            raise InputError(
                f"line {grid.lines[i]} has {len(word)} bits, but line {grid.lines[0]} has "
                f"{len(words[0])}"
            )
    if len(words) * len(words[0]) > MAX_CELLS:
        raise TooLargeError(f"a table may have {MAX_CELLS:,} cells at most")
    bits: Array = np.frombuffer("".join(words).encode(), np.uint8) - np.uint8(ord("0"))
    return bits.reshape(len(words), -1)
