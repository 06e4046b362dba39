"""What a user types or uploads, turned into sizes, slices, machines and rows."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from softdeep.regions import InputError, Line, Plane, Points
from softdeep.regions.counting.domains import check_domain
from softdeep.regions.scalars import parse_number, shown

T = TypeVar("T")


def whole_numbers(text: str, wanted: str) -> tuple[int, ...]:
    """Return the numbers in a list such as ``2, 3, 3`` or ``784-500``."""
    bare = text.strip().strip("()[]").strip()
    if not re.fullmatch(r"\d{1,18}(?:(?:\s*[,;-]\s*|\s+)\d{1,18})*,?", bare, re.ASCII):
        raise InputError(f"expected {wanted}, got {shown(text)}")
    return tuple(map(int, re.findall(r"\d+", bare)))


def slice_from(how: str, text: str, n_visible: int, data: Points | None) -> Line | Plane:
    """Return the line or plane along ``"units"``, or through data ``"rows"`` or ``"points"``."""
    points: Any
    if how == "units":
        axes = _chosen(text, "visible units", n_visible, (1, 2))
        points = np.zeros((len(axes) + 1, n_visible), np.uint8)
        points[range(1, len(points)), axes] = 1
    elif how == "rows":
        if data is None:
            raise InputError(f"open data with {n_visible} columns first, in the Data tab")
        points = data.rows[_chosen(text, "rows", len(data.rows), (2, 3))]
    else:
        cells = [re.split(r"\s*,\s*|\s+", part.strip(" ()[]")) for part in re.split("[:;]", text)]
        points = [[parse_number(cell, "a point") for cell in point] for point in cells]
        if len(points) not in (2, 3):
            raise InputError("expected 2 or 3 points between colons, such as 0,0,0 : 1,0,1 : 0,1,1")
    chosen = Line(*points) if len(points) == 2 else Plane(*points)
    check_domain(chosen, n_visible)
    return chosen


def _chosen(text: str, what: str, most: int, sizes: tuple[int, int]) -> list[int]:
    wanted = f"{sizes[0]} or {sizes[1]} different {what}, from 1 to {most:,}"
    numbers = whole_numbers(text, wanted)
    is_distinct = len(set(numbers)) == len(numbers)
    if not (is_distinct and len(numbers) in sizes and all(1 <= n <= most for n in numbers)):
        raise InputError(f"expected {wanted}, got {shown(text)}")
    return [number - 1 for number in numbers]


def read_upload(name: str, content: bytes, read: Callable[[str], T]) -> T:
    """Give an upload to a reader of files; its errors then name the upload."""
    with tempfile.TemporaryDirectory() as folder:
        # Only the ending of a name from the browser is used, and only its plain characters.
        path = Path(folder, "upload-" + re.sub(r"[^\w.-]", "_", name[-24:], flags=re.ASCII))
        path.write_bytes(content)
        try:
            return read(str(path))
        except InputError as error:
            raise type(error)(str(error).replace(str(path), name)) from None
