"""What a user types or uploads, and the files that the page offers for download."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from softdeep import regions
from softdeep.figures.explorer.work.stages import overlaid_rows
from softdeep.figures.explorer.work.state import PageState, as_kind
from softdeep.figures.export import figure_bytes
from softdeep.figures.plots.landscape import Scene, draw_free_energy
from softdeep.figures.plots.window import CrowdedError
from softdeep.figures.style import panels, paper_style
from softdeep.files import InputError, TooLargeError, parse_number, shown
from softdeep.regions import Line, Plane, Points
from softdeep.regions.counting import check_domain
from softdeep.regions.display import KIND_NAMES

T = TypeVar("T")
# Past so many weights, JSON is slow to write and too long to read.
_JSON_UP_TO = 100_000
File = tuple[str, bytes]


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
            raise type(error)(error.cause.replace(str(path), name), *error.remedies) from None


def machine_file(settings: PageState) -> File:
    """Return the machine of the chosen kind."""
    machine = settings.machine
    is_small = sum(block.size for block in machine.weights.values()) <= _JSON_UP_TO
    name = "machine.json" if is_small or machine.exact else "machine.npz"
    return _written(name, lambda path: regions.save(machine, path))


def certificate_file(settings: PageState) -> File:
    """Return the evidence for that machine's count."""
    machine, domain = settings.machine, settings.counted_on
    return _written("certificate.json", lambda p: regions.write_certificate(machine, p, domain))


def figure_file(settings: PageState, file_format: str) -> File:
    """Return the pictures in view, drawn for print."""
    rows = None if settings.points is None else overlaid_rows(settings.points)
    domain = settings.slice or settings.counted_on

    def scene_of(kind: str) -> Scene:
        arguments = as_kind(settings.weights, kind), domain, settings.view, rows
        try:
            return Scene.of(*arguments)
        except CrowdedError:
            raise
        except TooLargeError:
            return Scene.estimated(*arguments)

    scenes = list(map(scene_of, settings.kinds))
    with paper_style():
        figure, axes = panels(
            "page" if settings.compare else "column", len(scenes), 2.3 if settings.compare else 2.8
        )
        for ax, kind, scene in zip(axes, settings.kinds, scenes, strict=True):
            draw_free_energy(ax, scene, settings.temperature, gap=settings.gap)
            gap = "\n" if settings.compare else ": "
            ax.set_title(KIND_NAMES[kind] + gap + ax.get_title(), wrap=True)
    return f"figure.{file_format}", figure_bytes(figure, file_format)


def _written(name: str, write: Callable[[Path], object]) -> File:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return name, Path(folder, name).read_bytes()
