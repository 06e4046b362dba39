"""NumPy's .npy and .npz, and SciPy's sparse .npz."""

import math
import sys
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from softdeep.files.arrays.found import Arrays
from softdeep.files.arrays.limits import MAX_DEFLATION, SizeLimit
from softdeep.files.errors import InputError
from softdeep.files.scalars import Array, shown
from softdeep.files.streams import PICKLED, remaining_bytes

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)
_GROWTH = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: MAX_DEFLATION}


def is_npz(start: bytes) -> bool:
    """Return whether a file that begins so is a zip archive."""
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_npy(start: bytes) -> bool:
    """Return whether a file that begins so is a .npy file."""
    return start.startswith(b"\x93NUMPY")


def write_npz(arrays: Mapping[str, Array], file: BinaryIO) -> None:
    """Write arrays as `numpy.savez_compressed` does, but under any names."""
    limit = SizeLimit()
    for array in arrays.values():
        limit.take(array.nbytes)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_npy(file: BinaryIO, limit: SizeLimit) -> Arrays:
    """Return the one array of a .npy file."""
    with _naming_damage(".npy"):
        if what := _check_header(file, "array", remaining_bytes(file) or 0, limit):
            raise InputError(f"this array is {what}, and not numbers")
        file.seek(0)
        return Arrays({"array": _read(file)})


def read_npz(file: BinaryIO, limit: SizeLimit) -> Arrays:
    """Return the arrays of an .npz file. What is pickled is skipped."""
    size, arrays = remaining_bytes(file) or 0, Arrays()
    with _naming_damage(".npz"), zipfile.ZipFile(file) as archive:
        members = _members(archive)
        # All headers come first, so that a refusal does not wait for any data.
        for name, entry in members.items():
            most = min(entry.compress_size, size) * _GROWTH[entry.compress_type]
            with archive.open(entry) as member:
                if what := _check_header(member, name, min(entry.file_size, most), limit):
                    arrays.put(name, what)
        for name, entry in members.items():
            if name in arrays.skipped:
                continue
            with archive.open(entry) as member:
                arrays[name] = _read(member)
                # The checksum is compared only at the end of a member.
                if member.read(1):
                    raise ValueError(f"{shown(name)} has more data than its shape says")
        if arrays.keys() >= {"format", "shape", "data"}:
            limit.take_array(arrays["shape"].tolist(), arrays["data"].dtype)
            file.seek(0)
            return Arrays({"array": densely(lambda sparse: sparse.load_npz(file))})
    return arrays


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {}
    entries = [
        entry
        for entry in archive.infolist()
        if not entry.filename.endswith(("/", ".DS_Store"))
        and not entry.filename.startswith("__MACOSX/")
    ]
    if any(entry.filename.endswith(".pkl") for entry in entries):
        raise InputError(PICKLED)
    if {"[Content_Types].xml", "mimetype"} & {entry.filename for entry in entries}:
        raise InputError("this is a spreadsheet or a document", "save the table in it as CSV")
    for entry in entries:
        name = entry.filename.removesuffix(".npy")
        if name == entry.filename:
            raise InputError(f"this archive is no .npz file: it holds {shown(name)}")
        if name in members:
            raise InputError(f"the array {shown(name)} is given twice")
        if entry.compress_type not in _GROWTH:
            raise InputError(f"{shown(name)} is not packed as NumPy packs it", "use numpy.savez")
        members[name] = entry
    return members


@contextmanager
def _naming_damage(kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # NumPy warns of headers from Python 2, and reads them well.
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this {kind} file is damaged ({error!s:.200})") from None


def _check_header(member: IO[bytes], name: str, size: int, limit: SizeLimit) -> str | None:
    """Refuse what an array claims, since reading it allocates that much at once.

    If it holds no numbers, return what it is.
    """
    is_first_version = npy.read_magic(member) == (1, 0)
    length = int.from_bytes(member.read(2 if is_first_version else 4), "little")
    if length > 10_000:
        raise ValueError(f"the header of {shown(name)} claims {length:,} bytes")
    member.seek(npy.MAGIC_LEN)
    read: Any = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(member)
    # SciPy names the format of a sparse matrix in bytes.
    if dtype.kind not in "biufU" and (name, dtype) != ("format", np.dtype("S3")):
        return "an object that is never unpickled" if dtype.hasobject else f"of type {dtype!s:.40}"
    if min(shape, default=0) < 0:
        raise ValueError(f"{shown(name)} has a negative size")
    limit.take_array(shape, dtype)
    if math.prod(shape) * max(dtype.itemsize, 1) > size - member.tell():
        raise ValueError(f"{shown(name)} claims the shape {shown(shape)}, and has too few bytes")
    return None


def _read(member: IO[bytes]) -> Array:
    array = npy.read_array(member, allow_pickle=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "U" and array.ravel().view(np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError("its text is not Unicode")
    return array


def densely(build: Callable[[Any], Any]) -> Array:
    """Return what `build` makes with `scipy.sparse` as a dense matrix, or raise ValueError."""
    import scipy.sparse  # Slow to import.

    try:
        matrix = build(scipy.sparse)
        if hasattr(matrix, "indptr"):
            # Without these checks, SciPy would follow a wrong index out of its memory.
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
                raise ValueError
        return np.asarray(matrix.toarray())
    except (ValueError, KeyError, TypeError, AttributeError, NotImplementedError):
        raise ValueError(
            "a sparse matrix does not fit its arrays, or has an entry outside its shape; "
            "save its tocsr() again"
        ) from None
