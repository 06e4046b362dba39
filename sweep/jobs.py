"""The three jobs of a sweep: their parameters, their results, and how to do one task of each."""

import hashlib
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from softdeep import learning, regions
from softdeep.files import Array, Option, SoftdeepError, format_number, worded
from softdeep.learning import Dataset
from softdeep.regions.arrays import is_exact
from softdeep.sweep.parameters import FLAG, KIND, SIZES, TEXT, Parameter, one_of, real, whole

Values = dict[str, Any]
NETWORK_KINDS = ("relu", "relu-skips")
# Only networks have these, and only a sweep with networks has columns for them.
NETWORK_DEFAULTS: Values = {"definition": "activation", "negative_slope": 0.0}
_SETTINGS = {
    "updates": whole(0),
    "batch_size": whole(1),
    "positive_sweeps": whole(1),
    "negative_sweeps": whole(1),
    "learning_rate": real(),
    "l2": real(),
    "eta": real(),
    "offset_rate": real(1),
    "centering": FLAG,
}


@dataclass(frozen=True, eq=False)
class PackedData:
    """The splits at eight bits to a byte, and a digest that tells when the data has changed."""

    packed: dict[str, Array]
    n_visible: int
    binarization: str
    digest: str

    @classmethod
    def of(cls, data: Dataset) -> "PackedData":
        """Return a data set, packed."""
        packed = {name: np.packbits(rows, axis=1) for name, rows in data.splits.items()}
        digest = hashlib.sha256()
        for name, rows in packed.items():
            digest.update(f"{name} {len(rows)} {data.n_visible}".encode() + rows.tobytes())
        return cls(packed, data.n_visible, data.binarization, digest.hexdigest())

    def splits(self) -> dict[str, Array]:
        """Return the rows of each split."""
        return {n: np.unpackbits(p, axis=1, count=self.n_visible) for n, p in self.packed.items()}


@dataclass(frozen=True)
class Task:
    """One run. `name` stands for all that its result depends on.

    A task that shares a disk with the sweep has a `checkpoint`, from which training resumes.
    """

    name: str
    job: str
    repeat: int
    seed: int
    values: Values
    data: PackedData | None = None
    checkpoint: Path | None = None


@dataclass(frozen=True)
class Outcome:
    """A task's results and the machine that it found, or what went wrong. It can be pickled."""

    results: Values = field(default_factory=dict)
    machine: regions.Machine | None = None
    error: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class JobKind:
    """A kind of task. A parameter that is neither `required` nor in `defaults` may be absent."""

    parameters: Mapping[str, Parameter]
    required: tuple[str, ...]
    defaults: Values
    results: tuple[str, ...]
    run: Callable[[Task], Outcome]
    machine_suffix: str = ""
    is_resumable: bool = False


def _count(task: Task) -> Outcome:
    values = task.values
    machine, n_parameters = _drawn(values, task.seed)
    count = regions.count_regions(
        machine,
        values["domain"],
        definition=values.get("definition", "activation"),
        time_limit=values.get("time_limit"),
    )
    return Outcome(
        {
            "count": format_number(count.lower) if count.exact else None,
            "exact": count.exact,
            "lower": format_number(count.lower),
            "upper": format_number(count.upper),
            "weak": None if count.weak is None else format_number(count.weak),
            "n_hidden": machine.n_hidden,
            "n_parameters": n_parameters,
        }
    )


def _drawn(values: Values, seed: int) -> tuple[regions.Machine | regions.ReluNetwork, int]:
    """Return a task's random machine or network, and its number of parameters."""
    kind, layers, scale = values["kind"], values["layers"], values["scale"]
    scale = int(scale) if values["integers"] and scale.is_integer() else scale
    options = {"scale": scale, "integers": values["integers"], "rng": seed}
    drawn: regions.Machine | regions.ReluNetwork
    if kind in NETWORK_KINDS:
        drawn = regions.random_network((*layers, 1), skips=kind != "relu", **options)
    else:
        drawn = regions.random_machine(regions.Architecture(layers, kind), **options)
    weights = {
        (k, l): _scaled(block, values["coupling_scale"] if l else 1.0)
        for (k, l), block in drawn.weights.items()
    }
    biases = [_scaled(vector, values["bias_scale"]) for vector in drawn.biases]
    size = sum(array.size for array in (*weights.values(), *biases))
    if kind in NETWORK_KINDS:
        slope = Fraction(repr(values["negative_slope"]))
        return regions.ReluNetwork(drawn.layers, weights, biases, slope), size
    return regions.Machine(drawn.layers, weights, biases), size


def _scaled(array: Array, factor: float) -> Array:
    """Return a multiple. Integers are multiplied by the decimal as written, which keeps ties."""
    return np.asarray(array * (Fraction(repr(factor)) if is_exact(array) else factor))


def _search(task: Task) -> Outcome:
    values = task.values
    architecture = regions.Architecture(values["layers"], values["kind"])
    found = regions.search(
        architecture, rng=task.seed, steps=values.get("steps"), time_limit=values.get("time_limit")
    )
    results = {
        "count": format_number(found.count),
        "upper_bound": format_number(found.upper_bound),
        "optimal": found.optimal,
        "n_hidden": found.machine.n_hidden,
        "n_parameters": architecture.n_parameters,
    }
    return Outcome(results, found.machine)


def _train(task: Task) -> Outcome:
    assert task.data is not None
    values, splits = task.values, task.data.splits()
    settings = {name: values[name] for name in _SETTINGS}
    machine = learning.train(
        splits["train"],
        values["hidden"],
        values["kind"],
        record_every=max(1, values["updates"]),
        checkpoint=task.checkpoint,
        rng=task.seed,
        **settings,
    ).machine
    scored = {name: rows for name, rows in splits.items() if name != "train"} or splits
    # Scored together, the splits share one estimate of log Z.
    together = learning.Dataset("", splits["train"], np.concatenate(list(scored.values())))
    ais = {key: values[f"ais_{key}"] for key in ("runs", "steps") if f"ais_{key}" in values}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", learning.EstimateWarning)  # They go in the table.
        score = learning.evaluate(machine, together, split="valid", rng=task.seed + 1, **ais)
    parts = np.split(score.rows, np.cumsum([len(rows) for rows in scored.values()])[:-1])
    results: Values = {
        f"{name}_log_likelihood": float(part.mean(dtype=np.float64))
        for name, part in zip(scored, parts, strict=True)
    }
    results |= {"log_partition": float(score.log_partition), "method": score.method}
    results |= {"warnings": " ".join(score.warnings), "binarization": task.data.binarization}
    return Outcome(results | {"n_hidden": machine.n_hidden}, machine)


def with_preset(values: Values) -> Values:
    """Return a training task's values with each setting that they leave to their preset."""
    preset = learning.PRESETS[values["preset"]]
    return {name: getattr(preset, name) for name in _SETTINGS} | values


JOBS = {
    "count": JobKind(
        parameters={
            "kind": one_of("rbm", "dbm", "sdbm", *NETWORK_KINDS),
            "layers": SIZES,
            "domain": one_of("space", "box", "cube"),
            "integers": FLAG,
            "scale": real(),
            "bias_scale": real(),
            "coupling_scale": real(),
            "time_limit": real(),
            "definition": one_of("activation", "linear"),
            "negative_slope": real(1, least=-1),
        },
        required=("layers",),
        defaults={"kind": "sdbm", "domain": "space", "integers": False}
        | dict.fromkeys(("scale", "bias_scale", "coupling_scale"), 1.0),
        results=("n_hidden", "n_parameters", "count", "exact", "lower", "upper", "weak"),
        run=_count,
    ),
    "search": JobKind(
        parameters={"kind": KIND, "layers": SIZES, "steps": whole(0), "time_limit": real()},
        required=("layers",),
        defaults={"kind": "sdbm"},
        results=("n_hidden", "n_parameters", "count", "upper_bound", "optimal", "machine"),
        run=_search,
        machine_suffix=".json",
    ),
    "train": JobKind(
        parameters={"data": TEXT, "binarize": TEXT, "kind": KIND, "hidden": SIZES}
        | {"preset": one_of(*learning.PRESETS), **_SETTINGS}
        | {"ais_runs": whole(2), "ais_steps": whole(1)},
        required=("data", "hidden"),
        defaults={"kind": "sdbm", "preset": "default"},
        results=(
            "n_hidden",
            *(f"{split}_log_likelihood" for split in ("train", "valid", "test")),
            *("log_partition", "method", "warnings", "binarization", "machine"),
        ),
        run=_train,
        machine_suffix=".npz",
        is_resumable=True,
    ),
}


class _OneBlasThread:
    """Holds BLAS to one thread, since on more it adds in another order and results would differ.

    OpenBLAS has one limit for the process, so of the tasks in a threaded worker the last lifts it.
    threadpoolctl lets only the thread that set a limit lift it, so one thread does both for all.
    """

    def __init__(self) -> None:
        self._lock, self._n_tasks, self._limit = threading.Lock(), 0, ExitStack()
        self._owner = ThreadPoolExecutor(1)

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_tasks:
                self._owner.submit(lambda: self._limit.enter_context(threadpool_limits(1))).result()
            self._n_tasks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_tasks -= 1
            if not self._n_tasks:
                self._owner.submit(self._limit.close).result()


_ONE_BLAS_THREAD = _OneBlasThread()


def perform(task: Task) -> Outcome:
    """Run a task. Whatever goes wrong in it becomes its outcome."""
    start = time.perf_counter()
    try:
        # Other libraries have a limit for each thread.
        with _ONE_BLAS_THREAD, threadpool_limits(1):
            outcome = JOBS[task.job].run(task)
    except SoftdeepError as error:
        outcome = Outcome(error=worded(error, partial(_as_parameter, JOBS[task.job])))
    except Exception as error:
        outcome = Outcome(error=f"{type(error).__name__}: {error}")
    return replace(outcome, seconds=round(time.perf_counter() - start, 3))


def _as_parameter(job: JobKind, option: Option) -> str | None:
    # A plan's domain cannot be a slice.
    is_known = option[0] in job.parameters and option[0] != "domain"
    return f"the parameter {option[0]}" if is_known else None
