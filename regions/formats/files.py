"""Files as bytes and text: read whatever the encoding, and write without ever leaving half."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.scalars import shown

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 500_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise TooLargeError(f"a text file may have {MAX_TEXT_BYTES:,} bytes at most")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # Digits are the same in every legacy code page, and words are only ever skipped.
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError("this is not a text file; if it is UTF-16, save it as UTF-8")
    return text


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
