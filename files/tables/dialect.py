"""The lines of a table, and what the first of them say: the separator, titles and header."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from softdeep.files.errors import InputError, TooLargeError, remedy
from softdeep.files.scalars import shown
from softdeep.files.tables.cells import is_numeric, is_word, plain
from softdeep.files.tables.options import SEPARATORS, TableOptions

# A line's number in the file, and its text.
NumberedLine = tuple[int, str]
MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 50_000_000
# A spreadsheet's #N/A or #DIV/0! is a bad cell, and must not pass as a comment.
_COMMENT = r"#(?!N/A|NV\b|[A-Z/0]+[!?]|#+\s*(?:[,;\t]\s*[-+]?\d))"
_COMMENT_LINE = re.compile(rf'\s*(?:"?{_COMMENT}|%(?![,;\t])|//|```)')
_QUOTED_OR_COMMENT = re.compile(rf'"[^"]*"|({_COMMENT})')
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d{3})*(,\d+)?([eE][+-]?\d+)?%?")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2} \d{3}")
# So much of a line tells what it is.
_SAMPLE = 2_000


def content_lines(pieces: Iterable[str], skipped: int) -> Iterator[list[NumberedLine]]:
    """Yield blocks of lines without comments, from text in pieces. Empty rows are left out."""
    count = 0
    for texts in _whole_lines(pieces):
        first, count = count + 1, count + len(texts)
        if count > MAX_LINES:
            raise TooLargeError(f"a table may have {MAX_LINES:,} lines at most")
        block = [
            (number, kept)
            for number, text in enumerate(texts, first)
            if text and number > skipped and (kept := _content(text))
        ]
        if block:
            yield block


def _whole_lines(pieces: Iterable[str]) -> Iterator[list[str]]:
    unfinished: list[str] = []
    for piece in pieces:
        *texts, rest = piece.split("\n")
        if texts:
            texts[0], unfinished = "".join([*unfinished, texts[0]]), []
            yield texts
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_LINE_LENGTH:
            raise TooLargeError(f"a line may have {MAX_LINE_LENGTH:,} characters at most")
    yield ["".join(unfinished).rstrip("\x1a")]


def _content(text: str) -> str:
    if not text[0].isdigit() and _COMMENT_LINE.match(text):
        return ""
    if "#" in text:
        text = text[: next((m.start() for m in _QUOTED_OR_COMMENT.finditer(text) if m[1]), None)]
    return text if text.strip(' \t\f,;|"\xa0') else ""


@dataclass(frozen=True)
class Splitter:
    """Cuts lines into cells. Unless the user chose tabs, spaces may stand in for some of them."""

    separator: str
    chosen: bool

    def __call__(self, number: int, text: str) -> list[str]:
        """Return the cells of a line, which may keep their margins."""
        if self.separator == " ":
            if "/" in text:
                text = "/".join(part.strip() for part in text.split("/"))
            return self._quoted(number, " ".join(text.split())) if '"' in text else text.split()
        cells = self._quoted(number, text) if '"' in text else text.split(self.separator)
        if self.separator == "\t" and not self.chosen and " " in text:
            return [part for cell in cells for part in _parts(number, cell)]
        return cells

    def _quoted(self, number: int, text: str) -> list[str]:
        if text.count('"') % 2:
            raise InputError(f"line {number}: a quotation mark is not closed")
        try:
            return next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"line {number}: {error}") from None


def _parts(number: int, cell: str) -> list[str]:
    parts = [part for part in cell.split(" ") if part]
    if len(parts) < 2 or not all(map(is_numeric, parts)):
        return [cell]
    if _SPACED_THOUSANDS.match(plain(cell)):
        raise InputError(
            f"line {number}: {shown(cell)} may be one number or more",
            remedy("say {} or {}", ("separator", "tab"), ("separator", "space")),
        )
    return parts


@dataclass(frozen=True)
class Dialect:
    """How to cut the lines, and the header among the `n_headings` lines before the data."""

    split: Splitter
    n_headings: int
    header: list[str]
    notes: list[str]

    @classmethod
    def of(cls, head: list[NumberedLine], options: TableOptions) -> "Dialect":
        """Return the dialect of a table that begins with these lines."""
        declared = re.fullmatch(r'"?sep=([,;\t |])"?[,;\t]*', head[0][1], re.I)
        lines = head[bool(declared) :]
        data = [line for line in lines if _is_mostly_numbers(line[1])]
        chosen = SEPARATORS.get(options.separator or "") or (declared and declared[1])
        split = Splitter(chosen or _separator(data or lines[-1:], options), bool(chosen))
        headings = _headings(lines, data, split, options)
        header = headings[-1] if headings else []
        notes = [
            f"line {number}, {shown(text.strip())}, is taken as a title or header"
            for number, text in lines[: len(headings)]
        ]
        if lines and len(headings) == len(lines):
            raise InputError("no line holds just numbers; is this the right file?")
        if not chosen and options.decimal is None:
            notes += _on_commas(lines[len(headings) :], split.separator, header, options)
        return cls(split, bool(declared) + len(headings), header, notes)


def _is_mostly_numbers(text: str) -> bool:
    words = re.findall(r'[^\s,;|"]+', text[:_SAMPLE])
    return 0 < len(words) <= 2 * sum(map(is_numeric, words))


def _separator(data: list[NumberedLine], options: TableOptions) -> str:
    # A title such as "Table 1; run 2" is outvoted by the lines that have no words.
    texts = [text[:_SAMPLE] for _, text in data]
    wordless = [text for text in texts if not re.search(r"[^\W\d_]{3}", text)]
    texts = wordless or texts
    bare = [re.sub(r'"[^"]*"', "0", text).strip() for text in texts]
    joined = re.sub(r",[ \t]+", ", ", re.sub(r"\t+,(?=\s)", ",", "\n".join(bare)))
    # Where every row has a label, a mark that only some rows have belongs to their labels.
    shared = [] if wordless else [m for m in ";|\t," if all(m in row for row in joined.split("\n"))]
    mark = next((mark for mark in shared or ";|\t," if mark in joined), " ")
    if mark != ",":
        return mark
    if options.decimal == "comma":
        return "," if any('"' in text for text in texts) else " "
    rows = [plain(text).split() for text in texts]
    is_spaced = any(len(row) > 1 for row in rows) and options.decimal is None
    return " " if is_spaced and all(_DECIMAL.fullmatch(w) for row in rows for w in row) else ","


def _on_commas(
    data: list[NumberedLine], separator: str, header: list[str], options: TableOptions
) -> list[str]:
    """Refuse commas that may be decimal marks or separators, and note those that were settled."""
    number, text = next((line for line in data if "," in line[1]), (0, ""))
    if number and separator == " ":
        return [f"line {number}: spaces separate the cells, so commas are taken as decimal marks"]
    is_column = all(_DECIMAL.fullmatch(plain(text)) for _, text in data)
    if number and is_column and options.may_be_column and len(header) != 2:
        raise InputError(
            f"line {number}: {shown(text.strip())} may be one number or two",
            remedy("say {} or {}", ("decimal", "comma"), ("separator", "comma")),
        )
    return []


def _headings(
    lines: list[NumberedLine], data: list[NumberedLine], split: Splitter, options: TableOptions
) -> list[list[str]]:
    if options.header is False:
        return []
    width = _width(_loose_cells(data[-1], split)) if data else 0
    headings: list[list[str]] = []
    for line in lines:
        cells = _loose_cells(line, split)
        # Between spaces, the blank with which pandas begins its column numbers cannot be seen.
        is_numbered = not headings and line[1] == "".join(f" {j}" for j in range(width - 1))
        if not is_numbered and not _is_heading(cells, width):
            if options.header and not (headings and _width(headings[-1]) in (width, width - 1)):
                headings.append(cells)
            break
        headings.append(cells)
    return headings


def _loose_cells(line: NumberedLine, split: Splitter) -> list[str]:
    """Return the cells of a line that may be a title, in which a stray quote does no harm."""
    try:
        cells = split(*line)
    except InputError:
        cells = line[1].replace('"', "").split(split.separator)
    return [plain(cell) for cell in cells]


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_heading(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells[:_SAMPLE] if cell]
    n_numbers = sum(map(is_numeric, filled))
    words = [is_word(cell) for cell in filled]
    if words and words[0] and (2 * sum(words) > len(words) or not n_numbers):
        return True
    # "Table 1" and "2024 results" are titles where they could not be rows of this table.
    tokens = re.findall(r"\b[^\W\d_]{3,}", " ".join(filled))
    has_word = any(map(is_word, tokens))
    return has_word and 2 * n_numbers <= len(filled) and 0 < width != _width(cells)
