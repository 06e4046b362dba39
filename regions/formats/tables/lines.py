"""The lines of a table that hold anything, a block at a time, so that no file is held whole."""

import re
from collections.abc import Iterable, Iterator

from softdeep.regions.errors import TooLargeError

# A line's number in the file, and its text.
Line = tuple[int, str]

MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 50_000_000

# A spreadsheet's #N/A or #DIV/0! is a bad cell, and must not pass as a comment.
_COMMENT = r"#(?!N/A|NV\b|[A-Z/0]+[!?]|#+\s*(?:[,;\t]\s*[-+]?\d))"
_COMMENT_LINE = re.compile(rf'\s*(?:"?{_COMMENT}|%(?![,;\t])|//|```)')
_QUOTED_OR_COMMENT = re.compile(rf'"[^"]*"|({_COMMENT})')


def content_lines(pieces: Iterable[str], skipped: int) -> Iterator[list[Line]]:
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
