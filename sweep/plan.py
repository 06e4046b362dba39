"""A sweep's TOML file, and the tasks that it stands for."""

import difflib
import hashlib
import json
import math
import os
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from softdeep.files import InputError, PathLike, TooLargeError, as_path, reading, shown, text_pieces
from softdeep.learning import load_data
from softdeep.regions.formats import check_format
from softdeep.sweep.jobs import (
    JOBS,
    NETWORK_DEFAULTS,
    NETWORK_KINDS,
    PackedData,
    Task,
    Values,
    with_preset,
)
from softdeep.sweep.parameters import Range, checked_whole, one_of

MAX_TASKS = 200_000
MAX_BYTES = 100_000

_KEYS = ("format", "job", "seed", "repeats", "parameters")


@dataclass(frozen=True)
class Plan:
    """The tasks in order, and for each parameter the values or ranges that the file gives."""

    job: str
    axes: dict[str, list[Any]]
    tasks: list[Task]
    notes: list[str]


def read_plan(path: PathLike, table: Mapping[str, Any] | None = None) -> Plan:
    """Return the plan in a file, with its data loaded; `table` has the options for reading that."""
    with reading(path) as file:
        document = _parsed("".join(text_pieces(file, MAX_BYTES)))
        check_format(document.get("format", 1))
        _check_keys(document, _KEYS, ("job", "parameters"), "key")
        job = one_of(*JOBS).check(document["job"], "job")
        seed = checked_whole(document.get("seed", 0), "seed", 0)
        repeats = checked_whole(document.get("repeats", 1), "repeats", 1)
        axes = _axes(document["parameters"], job)
        if (size := repeats * math.prod(map(len, axes.values()))) > MAX_TASKS:
            raise TooLargeError(f"this sweep has {size:,} tasks; the limit is {MAX_TASKS:,}")
        if table and job != "train":
            raise InputError(f"a {job} sweep reads no table, so the options for one do not apply")
        data, notes = _data(axes, as_path(path).parent, table or {})
        tasks = {task.name: task for task in _tasks(job, axes, seed, repeats, data)}
        return Plan(job, axes, list(tasks.values()), notes)


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error!s:.200}") from None
    except RecursionError:
        raise InputError("the TOML is nested far deeper than a sweep is") from None


def _check_keys(
    given: Collection[str], known: Collection[str], required: Iterable[str], what: str
) -> None:
    for key in (key for key in given if key not in known):
        close = difflib.get_close_matches(key.lower()[:100], known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the {what}s are {', '.join(known)}"
        if what == "parameter" and key in _KEYS:
            hint = "it belongs above the line [parameters]"
        elif what == "key" and any(key in job.parameters for job in JOBS.values()):
            hint = "it belongs below the line [parameters]"
        raise InputError(f"unknown {what} {shown(key)}; {hint}")
    for key in (key for key in required if key not in given):
        raise InputError(f"the {what} {key!r} is missing")


def _axes(given: Any, name: str) -> dict[str, list[Any]]:
    job = JOBS[name]
    if not isinstance(given, dict):
        raise InputError("the parameters are the lines below one line [parameters]")
    _check_keys(given, job.parameters, job.required, "parameter")
    given = job.defaults | given
    axes = {key: p.values(given[key], key) for key, p in job.parameters.items() if key in given}
    if set(axes["kind"]) & set(NETWORK_KINDS):
        axes |= {key: [value] for key, value in NETWORK_DEFAULTS.items() if key not in axes}
    elif unused := [key for key in NETWORK_DEFAULTS if key in axes]:
        raise InputError(f'{unused[0]} applies only to the kinds "relu" and "relu-skips"')
    scales = axes.get("scale", []) if True in axes.get("integers", []) else []
    if not all(isinstance(scale, float) and scale.is_integer() for scale in scales):
        raise InputError("with integers = true, scale must be whole numbers")
    return axes


def _data(
    axes: dict[str, list[Any]], folder: Path, table: Mapping[str, Any]
) -> tuple[dict[tuple[Any, Any], PackedData], list[str]]:
    packed = {}
    notes: list[str] = []
    for source, binarize in product(axes.get("data", []), axes.get("binarize", [None])):
        beside = folder / source
        data = load_data(
            str(beside) if os.path.exists(beside) else source, binarize=binarize, **table
        )
        packed[source, binarize] = PackedData.of(data)
        notes += data.notes
    return packed, notes


def _tasks(
    job: str,
    axes: dict[str, list[Any]],
    seed: int,
    repeats: int,
    data: Mapping[tuple[Any, Any], PackedData],
) -> Iterator[Task]:
    for choice in product(*axes.values()):
        point = _completed(job, dict(zip(axes, choice, strict=True)))
        rows = data.get((point.get("data"), point.get("binarize")))
        # Keyed by the values and not by their place in the grid, a task keeps its seed when the
        # grid grows.
        identity = json.dumps([job, point, rows and rows.digest], sort_keys=True, default=vars)
        key = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:16])
        for repeat in range(repeats):
            words = np.random.SeedSequence(seed, spawn_key=(key, repeat)).generate_state(
                3, np.uint64
            )
            name, own_seed, draws = words.tolist()
            # Spreadsheets keep a number of 15 digits, and leave alone what begins with a letter.
            yield Task(f"t{name:016x}", job, repeat, own_seed >> 16, _drawn(point, draws), rows)


def _completed(job: str, point: Values) -> Values:
    if point["kind"] not in NETWORK_KINDS:
        point = {key: value for key, value in point.items() if key not in NETWORK_DEFAULTS}
    if point["kind"] == "rbm":
        name, kept = ("hidden", 0) if job == "train" else ("layers", 1)
        if len(sizes := point[name]) > kept + 1:
            point[name] = (*sizes[:kept], sum(sizes[kept:]))
    return with_preset(point) if job == "train" else point


def _drawn(point: Values, seed: int) -> Values:
    ranges = {name: value for name, value in sorted(point.items()) if isinstance(value, Range)}
    if not ranges:
        return point
    random = np.random.default_rng(seed)
    return point | {name: value.draw(random) for name, value in ranges.items()}
