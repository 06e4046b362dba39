"""The results of a study, and their file."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from softdeep.learning.study.design import Design, Variant
from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.files import PathLike, read_text, reading, writing
from softdeep.regions.scalars import shown

FORMAT = 1


@dataclass(frozen=True)
class Trial:
    """One trained machine. docs/study.md defines each measure."""

    test: float
    regions_on_data: int
    regions_on_segments: float
    regions_on_planes: float
    gap: float
    weight_sizes: dict[str, float]
    ais_error: float
    ais_covers: bool
    mixing_time: float
    mixing_settled: bool
    first_gradient: tuple[float, ...]
    early_gradient: tuple[float, ...]


@dataclass(frozen=True)
class Cell:
    """A variant in a group: its tuning runs as (rate, l2, validation figure), and its trials."""

    data: str
    n_hidden: int
    distinct_rows: int
    variant: Variant
    tuning: tuple[tuple[float, float, float], ...]
    trials: tuple[Trial, ...]
    cpu_seconds: float

    @property
    def chosen(self) -> tuple[float, float]:
        """The rate and the l2 that did best on validation data."""
        return max(self.tuning, key=lambda run: run[2])[:2]

    def values(self, measure: str) -> Array:
        """Return one measure of each trial."""
        return np.array([getattr(trial, measure) for trial in self.trials], dtype=np.float64)


class StudyTable(NamedTuple):
    """A table of results, as text."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, repr=False)
class Study:
    """A design and its results; `findings` and `tables` put them into words and rows."""

    design: Design
    cells: tuple[Cell, ...]

    @property
    def groups(self) -> dict[str, list[Cell]]:
        """The cells under the title of their data set and size."""
        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            groups.setdefault(f"{cell.data}, {cell.n_hidden} hidden units", []).append(cell)
        return groups

    def findings(self) -> list[str]:
        """Return what came out, as sentences computed from the results."""
        from softdeep.learning.study.findings import findings  # It imports this module.

        return findings(finished(self))

    def tables(self) -> list[StudyTable]:
        """Return the results as tables of text."""
        from softdeep.learning.study.tables import tables  # It imports this module.

        return tables(finished(self))

    def __repr__(self) -> str:
        return f"<Study of {len(self.cells)} machines, {self.design.seeds} seeds each>"


def finished(study: Study) -> Study:
    """Return `study`, or refuse it if any of its machines is missing."""
    if not isinstance(study, Study):
        raise InputError(f"expected a Study, as from load_study or run_study, got {shown(study)}")
    if len(study.cells) != study.design.n_cells:
        raise InputError(
            f"this study has {len(study.cells)} of its {study.design.n_cells} machines; run it "
            "again with the same file to finish it"
        )
    return study


def _checksum(design: Any, cells: Any) -> str:
    """Digest the values and not their text, which an editor or git may lay out afresh."""
    return hashlib.sha256(json.dumps([design, cells], sort_keys=True).encode()).hexdigest()[:16]


def save_study(study: Study, path: PathLike) -> None:
    """Write a study as JSON, a line for each cell."""
    design, cells = asdict(study.design), [asdict(cell) for cell in study.cells]
    head = json.dumps({"format": FORMAT, "checksum": _checksum(design, cells), "design": design})
    lines = ",\n".join(map(json.dumps, cells))
    with writing(path) as file:
        file.write(f'{head[:-1]}, "cells": [\n{lines}\n]}}\n'.encode())


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _cell(stored: dict[str, Any]) -> Cell:
    trials = tuple(Trial(**trial) for trial in stored["trials"])
    return replace(Cell(**stored), variant=Variant(**stored["variant"]), trials=trials)


def load_study(path: PathLike) -> Study:
    """Return the study in a file that `save_study` wrote."""
    with reading(path) as file:
        text = read_text(file)
        try:
            stored = _frozen(json.loads(text))
            if (version := stored["format"]) != FORMAT:
                problem = f"study format {shown(version)} is not one that this softdeep reads"
            elif stored["checksum"] != _checksum(stored["design"], stored["cells"]):
                problem = "this study was edited or damaged: its checksum does not match"
            else:
                return Study(Design(**stored["design"]), tuple(map(_cell, stored["cells"])))
        except (ValueError, TypeError, KeyError, RecursionError):
            problem = "this is not the file of a study, or it is damaged"
        raise InputError(problem)
