"""The text of one cell as a number."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from softdeep.files.errors import InputError, Note, remedy
from softdeep.files.scalars import MAX_DIGITS, Exact, NumberReader, is_number, shown, simplest
from softdeep.files.tables.options import TableOptions

BOOLEANS = {"true": 1, "false": 0}

# Dashes that stand for a minus, full-width digits, and marks that cannot be seen.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\uff0d", "-")
    | {chr(0xFEE0 + ord(mark)): mark for mark in "0123456789."}
    | dict.fromkeys("\u200b\u200e\u200f\ufeff", "")
)
_SPACERS = " '\u2019\xa0\u2009\u202f"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}"
_GROUPED = re.compile(rf"{_THOUSANDS}([,.{_SPACERS}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)([.,])\d*)?")
_DOUBTFUL = re.compile(rf"{_THOUSANDS}([.,])\d{{3}}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_FLOAT = re.compile(r"[+-]?(?=\d*[.eE])(\d*)\.?(\d*)(?:[eE][+-]?\d+)?", re.ASCII)
# Words that stand for a missing or impossible value, and so belong to a row of data.
_NOT_A_NAME = re.compile(r"[+-]?(nan|inf|infinity|#?n/?a|<na>|null|none|\?)|#.*|\W*\d.*", re.I)
# A double needs up to 17 digits, and few people type more than 15.
_PRINTED_DIGITS = 16


def plain(cell: str) -> str:
    """Return a cell without its margins and its typography."""
    return (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip()


def is_numeric(cell: str) -> bool:
    """Return whether a cell is a number with either decimal mark."""
    text = _without_percent(plain(cell))
    return (
        is_number(text)
        or text.lower() in BOOLEANS
        or bool(_DECIMAL_COMMA.fullmatch(text) or _GROUPED.fullmatch(text))
    )


def is_word(cell: str) -> bool:
    """Return whether a cell could be a name: no number, good, bad or missing."""
    return not is_numeric(cell) and not _NOT_A_NAME.fullmatch(cell)


def _without_percent(text: str) -> str:
    return text[:-1].rstrip() if text.endswith("%") else text


class CellReader:
    """Reads the cells of one table. All of them together say what ``1,000`` means in it."""

    def __init__(self, cells: Iterable[str], options: TableOptions) -> None:
        self._options, self._number = options, NumberReader()
        self._mark = {"point": ".", "comma": ",", None: None}[options.decimal]
        self._has_commas = any("," in cell and _shows_decimal_comma(cell) for cell in cells)

    def __call__(self, cell: str, place: str) -> Exact:
        """Return the number in a cell; errors begin with `place`."""
        whole = plain(cell)
        if not whole:
            raise InputError(f"{place} is empty", "write 0 if that is meant")
        if len(whole) <= 5 and whole.lower() in BOOLEANS:
            return BOOLEANS[whole.lower()]
        text = self._with_point(_without_percent(whole), place)
        if self._options.shortest_decimals:
            text = _shortest(text)
        # What is no number is reported as it was written.
        value = self._number(text if is_number(text) else cell, place)
        return simplest(Fraction(value, 100)) if whole.endswith("%") else value

    def _with_point(self, text: str, place: str) -> str:
        if len(text) > MAX_DIGITS:
            return text
        if doubtful := _DOUBTFUL.fullmatch(text):
            mark = doubtful[1]
            if self._mark is None and (mark == ",") != self._has_commas:
                raise InputError(
                    f"{place}: {shown(text)} may mean {text.replace(',', '.')} or "
                    f"{text.replace(mark, '')}",
                    remedy("say {} or {}", ("decimal", "comma"), ("decimal", "point")),
                )
            return text.replace(mark, "." if self._mark in (None, mark) else "")
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if self._mark is not None and ",."[self._mark == ","] in text and is_numeric(text):
            raise InputError(
                f"{place}: {shown(text)} does not have a decimal {self._options.decimal}",
                remedy("it does not agree with {}", ("decimal", self._options.decimal)),
            )
        return text.replace(",", ".") if "," in text and _DECIMAL_COMMA.fullmatch(text) else text


def _shows_decimal_comma(cell: str) -> bool:
    text = _without_percent(plain(cell))
    if grouped := _GROUPED.fullmatch(text):
        return grouped[2] == ","
    return bool(_DECIMAL_COMMA.fullmatch(text))


def _shortest(text: str) -> str:
    """Return the shortest decimal that gives the same double, if there is such a double."""
    if len(text) > MAX_DIGITS or not _FLOAT.fullmatch(text) or not is_number(text):
        return text
    value = float(text)
    return repr(value) if value and math.isfinite(value) else text


def printed_float_remark(cell: str) -> str | None:
    """Return a warning if a cell that has been read looks like a float that a program printed."""
    text = plain(cell).replace(",", ".") if len(cell) > _PRINTED_DIGITS else ""
    match = _FLOAT.fullmatch(text)
    if not match or len((match[1] + match[2]).strip("0")) < _PRINTED_DIGITS:
        return None
    shortest = _shortest(text)
    way_out = (
        f"{{}} reads it as {shortest}"
        if Decimal(shortest) != Decimal(text)
        else "{} leaves this one as it is, so write a fraction if one is meant"
    )
    return Note(
        f"{shown(cell)} looks like a printed float. Digits are taken as written, which can split "
        "a coincidence",
        remedy(way_out, ("shortest_decimals", True)),
    )
