"""Files as bytes and text: read whatever the encoding, and write without ever leaving half."""

import codecs
import gzip
import io
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import shown

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 500_000_000
PICKLED = (
    "this is a pickle, which could run any code and so is never opened; load it yourself if you "
    "trust it, and save its arrays as .npz or .safetensors"
)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BLOCK = 1 << 20
GZIP_MARK = b"\x1f\x8b"
_NOT_TEXT = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): PICKLED,
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): (
        "this is a spreadsheet or an archive, and not text; save the table in it as CSV"
    ),
    (b"\x93NUMPY", b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"): (
        "this file holds arrays, and text is needed here; if it is gzipped, unzip it"
    ),
    (b"\x89HDF",): "this is an HDF5 file; save its arrays as .npz, .safetensors or with -v7",
}


def _as_from_windows(error: UnicodeError) -> tuple[str, int]:
    """Read bytes that are not UTF-8 as Windows means them. Digits are the same everywhere."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("softdeep-legacy", _as_from_windows)


def as_path(path: PathLike) -> Path:
    """Return the argument `path` as a Path, or refuse it."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"expected the path of a file, got {shown(path)}")
    return Path(path)


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open `path`; any InputError from inside the block is made to name it."""
    file_path = as_path(path)
    try:
        with file_path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {file_path}: {error.strerror or error}") from None
    except InputError as error:
        raise type(error)(f"{file_path}: {error}") from None


def read_text(file: BinaryIO) -> str:
    """Return a text file, as saved by any common editor or spreadsheet."""
    return "".join(text_pieces(file, MAX_TEXT_BYTES))


def text_pieces(file: BinaryIO, max_bytes: int) -> Iterator[str]:
    """Yield a text file, which may be gzipped, in pieces whose lines end with a plain newline."""
    too_large = TooLargeError(f"a text file of this kind may have {max_bytes:,} bytes at most")
    size = remaining_bytes(file)
    if size is not None and size > max_bytes:
        raise too_large
    blocks = _blocks(file)
    first, done = next(blocks, b""), 0
    if first.startswith(GZIP_MARK):
        blocks = _unzipped(chain([first], blocks))
        first = next(blocks, b"")
    check_not_binary(first)
    encoding = next((name for mark, name in _MARKS if first.startswith(mark)), "utf-8-sig")
    errors = "softdeep-legacy" if encoding == "utf-8-sig" else "replace"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    for block in chain([first], blocks, [b""]):
        if (done := done + len(block)) > max_bytes:
            raise too_large
        text = decoder.decode(block, final=not block)
        if "\0" in text:
            raise InputError(
                "this is not a text file; if it is UTF-16, save it as UTF-8, and if it is from "
                "MATLAB or Octave, save it with -v7"
            )
        yield text
        if size is not None and size > _BLOCK:
            report_progress("reading", file.tell() / size)
    report_progress("reading", 1.0)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK), b"")


def _unzipped(blocks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=_Joined(blocks)) as unzipped:
            yield from iter(lambda: unzipped.read(_BLOCK), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"this gzip file is damaged ({error})") from None


class _Joined(io.BytesIO):
    """Blocks as a file again, since a pipe cannot be rewound."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._current = blocks, io.BytesIO()

    def read(self, size: int | None = -1, /) -> bytes:
        if not (data := self._current.read(size)):
            self._current = io.BytesIO(next(self._blocks, b""))
            data = self._current.read(size)
        return data


def remaining_bytes(file: BinaryIO) -> int | None:
    """Return how much of a file is left to read, or None for a pipe."""
    if not file.seekable():
        return None
    here = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(here)
    return end - here


def check_not_binary(start: bytes) -> None:
    """Refuse, by its first bytes, a well-known kind of file that is not text."""
    for marks, message in _NOT_TEXT.items():
        if start.startswith(marks):
            raise InputError(message)


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is complete."""
    name = as_path(path)
    try:
        if name.exists() and not name.is_file():
            # A device or a pipe is written to, never replaced.
            with name.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(name))
        draft = target.with_name(f".softdeep-{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


def make_folder(path: PathLike) -> Path:
    """Create a folder for output, with its parents, unless it exists."""
    folder = as_path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reason = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot create the folder {folder}: {reason}") from None
    return folder
