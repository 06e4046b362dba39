"""MATLAB's .mat, versions 5 to 7.

SciPy writes these files. It does not read them here, since one wrong type code in a damaged file
makes its reader crash the interpreter; tests/data/crashes_loadmat.mat is such a file.
"""

import math
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO, Literal

import numpy as np

from softdeep.files.arrays import npz
from softdeep.files.arrays.found import Arrays
from softdeep.files.arrays.limits import MAX_NESTING, SizeLimit
from softdeep.files.errors import InputError
from softdeep.files.scalars import Array, shown
from softdeep.files.streams import remaining_bytes

# The types of stored elements, and the classes of variables, by their codes in the format.
_STORED = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_STORED |= {12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15
_CLASSES = dict(enumerate(["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], start=6))
_CELL, _STRUCT, _TEXT, _SPARSE, _OPAQUE = 1, 2, 4, 5, 17
_LOGICAL, _COMPLEX = 0x200, 0x800
# The end of the header, in each byte order.
_VERSION_5 = b"\0\1IM", b"\1\0MI"

Element = tuple[int, memoryview]


def is_mat(start: bytes) -> bool:
    """Return whether a file that begins so is from MATLAB or Octave."""
    return start[124:128] in _VERSION_5


def write_mat(arrays: Mapping[str, Array], file: BinaryIO) -> None:
    """Write arrays as variables; a vector becomes a row."""
    from scipy.io import savemat

    for name in arrays:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,62}", name):
            raise InputError(f"{shown(name)} cannot be the name of a MATLAB variable")
    savemat(file, dict(arrays), do_compression=True, oned_as="row")


def read_mat(file: BinaryIO, limit: SizeLimit) -> Arrays:
    """Return the real arrays. Those in a struct or a cell are named as in ``rbm.W`` or ``W{2}``."""
    SizeLimit().take(remaining_bytes(file) or 0)
    data = memoryview(file.read())
    reader = _Reader("little" if data[126] == ord("I") else "big", limit)
    arrays = Arrays(is_matlab=True)
    try:
        for kind, content in reader.elements(data[128:]):
            if kind == _COMPRESSED:
                kind, content = reader.unpacked(content)
            if kind != _MATRIX:
                raise ValueError("it holds something that is no variable")
            for name, entry in reader.variable(content, None, 0):
                arrays.put(name, entry)
    except InputError:
        raise
    except (ValueError, IndexError, zlib.error) as error:
        raise InputError(f"this .mat file is damaged ({error!s:.200})") from None
    return arrays


@dataclass(frozen=True)
class _Reader:
    order: Literal["little", "big"]
    limit: SizeLimit

    def elements(self, data: memoryview) -> Iterator[Element]:
        at = 0
        while at < len(data):
            kind, size = (int.from_bytes(data[i : i + 4], self.order) for i in (at, at + 4))
            if kind >> 16:  # A small element shares eight bytes with its tag.
                kind, size, start, at = kind & 0xFFFF, min(kind >> 16, 4), at + 4, at + 8
            else:
                start, at = at + 8, at + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
            if start + size > len(data):
                raise ValueError("it ends too early")
            yield kind, data[start : start + size]

    def unpacked(self, content: memoryview) -> Element:
        size = int.from_bytes(zlib.decompressobj().decompress(content, 8)[4:], self.order)
        self.limit.take(size)
        stream = zlib.decompressobj()
        data = stream.decompress(content, size + 24)
        # Some writers flush the stream and never end it, which leaves just the variable.
        if not stream.eof and (len(data) != size + 8 or bytes(content[-4:]) != b"\0\0\xff\xff"):
            raise ValueError("a packed variable is cut short")
        return self._take(self.elements(memoryview(data)), 1)[0]

    def variable(
        self, content: memoryview, name: str | None, depth: int
    ) -> Iterator[tuple[str, Array | str]]:
        self.limit.take(0)
        if not len(content):
            return
        parts = self.elements(content)
        flags = int(self._integers(self._take(parts, 1)[0])[0])
        kind = flags & 0xFF
        if flags & _COMPLEX or kind not in (_CELL, _STRUCT, _SPARSE, *_CLASSES):
            # An object of a classdef, such as a table, has no sizes before its name.
            own_name = self._take(parts, 1 if kind == _OPAQUE else 2)[-1][1]
            what = "complex" if flags & _COMPLEX else "text" if kind == _TEXT else "a MATLAB object"
            yield name or _text(own_name), what
            return
        sizes, (_, own_name) = self._take(parts, 2)
        shape = tuple(self._integers(sizes)[:33].tolist())
        name = _text(own_name) if name is None else name
        if not 2 <= len(shape) <= 32 or min(shape) < 0:
            raise ValueError(f"{shown(name)} has the shape {shown(shape)}")
        if kind in (_CELL, _STRUCT):
            if depth == MAX_NESTING:
                raise InputError(f"structs and cells may be nested {MAX_NESTING} deep at most")
            names = self._inner_names(kind, name, math.prod(shape), parts)
            for inner, (_, part) in zip(names, parts, strict=False):
                yield from self.variable(part, inner, depth + 1)
        elif name:  # MATLAB keeps the data of its objects in a variable without a name.
            yield name, self._array(flags, shape, parts)

    def _inner_names(
        self, kind: int, name: str, count: int, parts: Iterator[Element]
    ) -> Iterator[str]:
        if kind == _CELL:
            return (f"{name}{{{i + 1}}}" for i in range(count))
        length, (_, packed) = self._take(parts, 2)
        step = max(1, int(self._integers(length)[0]))
        starts = range(0, len(packed), step)
        owners = [name] if count == 1 else (f"{name}({i + 1})" for i in range(count * bool(starts)))
        return (f"{owner}.{_text(packed[i : i + step])}" for owner in owners for i in starts)

    def _array(self, flags: int, shape: tuple[int, ...], parts: Iterator[Element]) -> Array:
        kind = flags & 0xFF
        dtype = np.dtype(_CLASSES.get(kind, "f8"))
        self.limit.take_array(shape, dtype)
        if kind != _SPARSE:
            # MATLAB stores whole numbers in the smallest type that holds them.
            stored = self._numbers(self._take(parts, 1)[0]).reshape(shape, order="F")
            with np.errstate(all="ignore"):
                return stored.astype(dtype)
        rows, starts, values = self._take(parts, 3)
        places = self._integers(rows), self._integers(starts)
        # MATLAB stores logical entries as bytes, whatever type it names.
        is_bytes = flags & _LOGICAL and len(values[1]) in (len(places[0]), places[1][-1])
        entries = np.frombuffer(values[1], np.uint8) != 0 if is_bytes else self._numbers(values)
        with np.errstate(all="ignore"):
            columns = entries.astype(dtype), *places
        return npz.densely(lambda sparse: sparse.csc_array(columns, shape))

    def _numbers(self, element: Element) -> Array:
        if element[0] not in _STORED:
            raise ValueError(f"no numbers have the type code {element[0]}")
        return np.frombuffer(element[1], "<>"[self.order == "big"] + _STORED[element[0]])

    def _integers(self, element: Element) -> Array:
        numbers = self._numbers(element)
        if numbers.dtype.kind == "f":
            raise ValueError("a size is not an integer")
        return numbers.astype(np.int64)

    @staticmethod
    def _take(parts: Iterator[Element], count: int) -> list[Element]:
        taken = list(islice(parts, count))
        if len(taken) < count:
            raise ValueError("a variable ends too early")
        return taken


def _text(data: memoryview) -> str:
    return bytes(data[:256]).partition(b"\0")[0].decode("latin-1")
