"""The files that the page offers. Each function returns a name and the content."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from softdeep import regions
from softdeep.figures.explorer.work.settings import Settings, as_kind
from softdeep.figures.explorer.work.stages import overlaid_rows
from softdeep.figures.export import figure_bytes
from softdeep.figures.plots.landscape import Scene, draw_free_energy
from softdeep.figures.plots.window import CrowdedError
from softdeep.figures.style import KIND_NAMES, panels, paper_style
from softdeep.regions import TooLargeError

# Past so many weights, JSON is slow to write and too long to read.
_JSON_UP_TO = 100_000

File = tuple[str, bytes]


def machine_file(settings: Settings) -> File:
    """Return the machine of the chosen kind."""
    machine = settings.machine
    is_small = sum(block.size for block in machine.weights.values()) <= _JSON_UP_TO
    name = "machine.json" if is_small or machine.exact else "machine.npz"
    return _written(name, lambda path: regions.save(machine, path))


def certificate_file(settings: Settings) -> File:
    """Return the evidence for that machine's count."""
    machine, domain = settings.machine, settings.counted_on
    return _written("certificate.json", lambda p: regions.write_certificate(machine, p, domain))


def figure_file(settings: Settings, file_format: str) -> File:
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
