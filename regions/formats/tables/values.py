"""A grid of cells as an array of numbers."""

import re
from dataclasses import replace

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
from softdeep.regions.scalars import shown

# Exact numbers and floats take eight bytes a cell.
MAX_WIDE_CELLS = 250_000_000


def to_numbers(grid: Grid, options: Options) -> tuple[Array, list[str]]:
    """Return the table in the form that `options.numbers` names, and notes on its numbers."""
    used = grid.used()
    if options.numbers == "bits" and (words := _from_words(grid, used)) is not None:
        return words, []
    values = _values(grid, used, options)
    if options.numbers != "exact" and all(type(v) is int and 0 <= v < 256 for v in values):
        return grid.filled_with(values.astype(np.uint8)), []
    if grid.codes.size > MAX_WIDE_CELLS:
        raise TooLargeError(
            f"a table may have {MAX_WIDE_CELLS:,} cells at most, unless they are bits or bytes"
        )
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
    values = np.zeros(len(grid.texts), dtype=object)
    faults: dict[int, InputError] = {}

    def read(code: int) -> None:
        try:
            values[code] = reader(grid.texts[code], "")
        except InputError as error:
            faults[code] = error
        if options.numbers == "bits" and values[code] not in (0, 1):
            faults[code] = InputError(f": {shown(grid.texts[code].strip())} is not a bit, 0 or 1")

    for done, code in enumerate(used):
        read(code)
        if faults:
            # Codes are not quite in the order of the file, so a fault may come before this one.
            n_rows = grid.find(code)[0] + 1
            top = replace(grid, codes=grid.codes[:n_rows])
            for later in [] if isinstance(faults[code], TooLargeError) else top.used():
                if later > code:
                    read(later)
            is_bad = top.filled_with(np.isin(np.arange(len(values)), list(faults)))
            i, j = divmod(int(is_bad.argmax()), is_bad.shape[1])
            fault = faults[grid.codes[i, j]]
            raise type(fault)(f"{grid.place(i, j)}{fault}{_hint(grid, i, j)}")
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
