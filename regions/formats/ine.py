"""The H-representation of cdd and lrs.

In an .ine file, a row ``c a_1 … a_d`` stands for c + a·v ≥ 0.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from softdeep.files import (
    MAX_TEXT_BYTES,
    Array,
    CellReader,
    InputError,
    TableOptions,
    TooLargeError,
    format_number,
    noted_at,
    printed_float_remark,
    report_progress,
    shown,
)
from softdeep.regions.arrays import binary_states, integer_product
from softdeep.regions.counting import Chart, Domain, check_domain, is_finite
from softdeep.regions.formats.stored import FORMAT
from softdeep.regions.machines import MAX_UNITS, Machine, Quadratic, exact_pair_scores

MAX_HIDDEN_UNITS = 22
_BEGIN = re.compile(r"^[ \t]*begin\b(?![ \t]*[,;])", re.M | re.I)
_SIZE = re.compile(r"(\d{1,9}|\*+) (\d{1,9}) (integer|rational|real)", re.I | re.A)
_OURS = "* softdeep pieces, format"
_STEP = 1 << 16


def write_ine(machine: Machine, domain: Domain, file: BinaryIO) -> None:
    """Write the polyhedron under F̂, whose facets are the regions and the walls of the domain.

    Every hidden state gets a row, so that the tool that reads them owes nothing to our search.
    """
    check_domain(domain, machine.n_visible)
    if is_finite(domain):
        raise InputError("an .ine file covers space, a box or a slice, and not separate points")
    if machine.n_hidden > MAX_HIDDEN_UNITS:
        raise TooLargeError(
            f"an .ine file has a row for every hidden state, and takes {MAX_HIDDEN_UNITS} hidden "
            f"units at most, got {machine.n_hidden:,}"
        )
    problem = Chart.of(domain, machine.n_visible).problem(Quadratic.of(machine).in_integers()[0])
    n_states, n_walls, width = 1 << machine.n_hidden, len(problem.walls), problem.dimension + 2
    too_large = TooLargeError(f"this .ine file would have over {MAX_TEXT_BYTES:,} bytes")
    if 2 * width * (n_states + n_walls) > MAX_TEXT_BYTES:
        raise too_large
    head = (
        f"softdeep\n{_OURS} {FORMAT}\n"
        "* Each hidden state h has a row: t is at most E(v, h), up to a common factor and shift.\n"
        f"* The last {n_walls} rows are walls. The regions are the irredundant rows less those.\n"
        f"H-representation\nbegin\n{n_states + n_walls} {width} integer\n"
    )
    size, score, step = file.write(head.encode()), problem.score, max(1, _STEP // width)
    for start in range(0, n_states, step):
        states = binary_states(machine.n_hidden, start, min(start + step, n_states))
        linear = integer_product(states, np.column_stack([score.bias, score.slopes]))
        linear[:, 0] += exact_pair_scores(states[:, score.coupled], score.couplings)
        linear[:, 1:] += score.visible_bias
        size += file.write(_lines(-linear, -1))
        # Later states have more units on, so their rows are seldom shorter.
        if size * n_states > MAX_TEXT_BYTES * (start + len(states)):
            raise too_large
        report_progress("writing rows", (start + len(states)) / n_states)
    file.write(_lines(np.roll(problem.walls, 1, axis=1), 0) + b"end\n")


def _lines(rows: Array, last: int) -> bytes:
    lines = (f"{' '.join(map(format_number, row))} {last}\n" for row in rows.tolist())
    return "".join(lines).encode()


def is_ine(start: str) -> bool:
    """Return whether a text that starts so is meant for cdd or lrs."""
    return ("begin" in start or "BEGIN" in start) and bool(_BEGIN.search(start))


def parse_ine(text: str, *, shortest_decimals: bool = False) -> tuple[Array, list[str]]:
    """Return each row's hyperplane as ``a_1, …, a_d, c``, and notes.

    Examples
    --------
    >>> parse_ine("H-representation\\nbegin\\n1 3 rational\\n-1/2 1 0\\nend\\n")[0].tolist()
    [[1, 0, Fraction(-1, 2)]]
    """
    # lrs starts its output again whenever its arithmetic overflows.
    *earlier, body = _BEGIN.split(text)
    if not earlier:
        raise InputError("an .ine file needs a line 'begin' before its rows")
    if any(word.lower() == "end" for part in earlier[1:] for _, word in _words(part, 0)):
        raise InputError("this file holds more than one polyhedron", "keep one of them")
    lines, cells = _until_end(_words(body, sum(part.count("\n") for part in earlier) + 1))
    # An option has a line to itself; any other line outside the rows is a name or a comment.
    outside = earlier[-1] + "\n" + body[body.lower().rfind("\nend") :]
    options = {line.partition("#")[0].strip().lower() for line in outside.split("\n")}
    if "hull" in options or any(line.startswith("v-representation") for line in options):
        raise InputError("this is a V-representation, which lists points and not hyperplanes")
    width = _width(lines, cells)
    reader = CellReader((), TableOptions(decimal="point", shortest_decimals=shortest_decimals))
    known: dict[str, object] = {}
    notes: list[str] = []
    for line, cell in zip(lines[3:], cells[3:], strict=True):
        if cell not in known:
            known[cell] = reader(cell, f"line {line}")
            if not notes and not shortest_decimals and (remark := printed_float_remark(cell)):
                notes.append(noted_at(f"line {line}", remark))
    if cells[2].lower() == "real" and any("." in cell for cell in known):
        notes.append("its type is 'real', and rounded digits can split a coincidence")
    if "nonnegative" in options:
        notes.append("'nonnegative' is ignored: only the listed rows are hyperplanes")
    if _OURS in earlier[0]:
        notes.append("these rows are a machine's pieces; their chambers are not its regions")
    rows = np.array([known[cell] for cell in cells[3:]], dtype=object).reshape(-1, width)
    return np.roll(rows, -1, axis=1), notes


def _words(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), first_line):
        # lrs writes stars for a number of rows that it does not know yet.
        if not line.lstrip().startswith(("*", "#")) or _SIZE.fullmatch(" ".join(line.split())):
            yield from ((number, word) for word in line.split())


def _until_end(words: Iterator[tuple[int, str]]) -> tuple[list[int], list[str]]:
    lines: list[int] = []
    cells: list[str] = []
    for line, word in words:
        if word.lower() == "end":
            return lines, cells
        lines.append(line)
        cells.append(word)
    raise InputError("the line 'end' is missing; the file may have been cut short")


def _width(lines: list[int], cells: list[str]) -> int:
    """Return the number of columns, once the numbers are seen to fill the rows that are claimed."""
    size = _SIZE.fullmatch(" ".join(cells[:3]))
    if size is None or not 2 <= int(size[2]) <= MAX_UNITS + 1:
        raise InputError(
            "'begin' must be followed by the rows, the columns (at least 2) and a type, as in "
            f"'4 3 rational', got {shown(' '.join(cells[:3]))}"
        )
    width, count = int(size[2]), len(cells) - 3
    n_rows = int(size[1]) if size[1].isdigit() else -(-count // width)
    if count != n_rows * width:
        odd = [f"; line {n} has {k}" for n, k in Counter(lines[3:]).items() if k != width]
        raise InputError(
            f"line {lines[0]} promises {n_rows} rows of {width} numbers, and {count} numbers "
            f"follow{''.join(odd[:1])}"
        )
    return width
