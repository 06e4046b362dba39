"""A grid of cells as an array of numbers."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np

from softdeep.files.errors import InputError, Remedy, TooLargeError, noted_at, remedy
from softdeep.files.progress import report_progress
from softdeep.files.scalars import Array, approximately, shown, simplest
from softdeep.files.tables.cells import CellReader, is_numeric, is_word, printed_float_remark
from softdeep.files.tables.grid import Grid
from softdeep.files.tables.options import TableOptions, spelled_columns

# Exact numbers and floats take eight bytes a cell.
MAX_WIDE_CELLS = 250_000_000


def to_numbers(grid: Grid, options: TableOptions) -> tuple[Array, list[str]]:
    """Return the table in the form that `options.numbers` names, and notes on its numbers."""
    used = grid.used()
    values = _values(grid, used, options)
    if options.numbers != "exact" and all(type(v) is int and 0 <= v < 256 for v in values):
        return grid.filled_with(values.astype(np.uint8)), []
    _check_wide(grid.codes)
    if options.numbers == "floats":
        floats = approximately(values)
        for code in np.flatnonzero(np.isnan(floats))[:1].tolist():
            raise TooLargeError(f"{grid.place(*grid.find(code))} is past the range of floats")
        return grid.filled_with(floats), []
    for code in [] if options.shortest_decimals else used:
        if remark := printed_float_remark(grid.texts[code]):
            return grid.filled_with(values), [noted_at(grid.place(*grid.find(code)), remark)]
    return grid.filled_with(values), []


def array_to_numbers(matrix: Array, options: TableOptions) -> tuple[Array, list[str]]:
    """Return the same for a matrix from a binary file, whose rows count as lines."""

    def place(cell: int) -> str:
        return "line {}, column {}".format(*(k + 1 for k in divmod(cell, matrix.shape[1])))

    is_bits = options.numbers == "bits"
    rounded = approximately(matrix) if matrix.dtype == object else matrix
    if matrix.dtype == object and options.numbers != "floats":
        rounded = np.zeros(matrix.shape)  # Exact numbers are finite at any size.
    wrong = (matrix != 0) & (matrix != 1) if is_bits else ~np.isfinite(rounded)
    for cell in np.flatnonzero(wrong)[:1].tolist():
        wanted = "a bit, 0 or 1" if is_bits else "a finite number"
        raise InputError(f"{place(cell)}: {shown(matrix.item(cell))} is not {wanted}")
    if options.numbers != "exact" and ((matrix >= 0) & (matrix <= 255) & (matrix % 1 == 0)).all():
        return matrix.astype(np.uint8), []
    _check_wide(matrix)
    if options.numbers == "floats":
        return matrix.astype(np.float64), []
    distinct, firsts, codes = np.unique(matrix, return_index=True, return_inverse=True)
    numbers, is_float = distinct.tolist(), matrix.dtype.kind == "f"
    if options.shortest_decimals and is_float:
        numbers = [Decimal(repr(float(x))) if x % 1 else x for x in numbers]
    values = np.array([simplest(Fraction(*x.as_integer_ratio())) for x in numbers], dtype=object)
    table = values[codes].reshape(matrix.shape)
    for i in np.argsort(firsts) if is_float and not options.shortest_decimals else ():
        if remark := printed_float_remark(str(Decimal(float(numbers[i])))):
            return table, [noted_at(place(firsts[i]), remark)]
    return table, []


def _check_wide(cells: Array) -> None:
    if cells.size > MAX_WIDE_CELLS:
        raise TooLargeError(
            f"a table may have {MAX_WIDE_CELLS:,} cells at most, unless they are bits or bytes"
        )


def _values(grid: Grid, used: list[int], options: TableOptions) -> Array:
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
            raise type(fault)(grid.place(i, j) + fault.cause, *fault.remedies, _hint(grid, i, j))
        if done % 50_000 == 49_999:
            report_progress("reading numbers", done / len(used))
    report_progress("reading numbers", 1.0)
    return values


def _hint(grid: Grid, i: int, j: int) -> Remedy | str:
    cell = grid.row(i)[j]
    if not cell or is_numeric(cell) or i > 0 or len(grid.lines) < 2:
        return ""
    if not any(map(is_numeric, grid.column(j))):
        numbers = map(grid.column_number, range(grid.codes.shape[1]))
        rest = [n for n, other in zip(numbers, grid.row(0), strict=True) if is_numeric(other)]
        if grid.column_number(j) == 1 and len(rest) == grid.codes.shape[1] - 1:
            return remedy("if this column labels the rows, say {}", ("index", True))
        text = "if this column labels the rows, delete it or say {}"
        return remedy(text, ("columns", spelled_columns(rest))) if rest else ""
    way_out = remedy("if this line names the columns, say {}", ("header", True))
    return way_out if is_word(cell) else ""
