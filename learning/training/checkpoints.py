"""Checkpoints: everything that a run needs to go on as if it had never stopped."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from softdeep.learning.training.history import Record
from softdeep.learning.training.trainer import Trainer
from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.containers import read_arrays
from softdeep.regions.formats.files import PathLike, as_path, reading, writing
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.scalars import shown

FORMAT = 1


def _digest(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


class Checkpoint:
    """The file of one run. A file that is anything else is refused, and never written over."""

    def __init__(
        self, path: PathLike, trainer: Trainer, architecture: Architecture, *, has_start: bool
    ) -> None:
        self.path, self._trainer = as_path(path), trainer
        network, masks = trainer.network, architecture.masks
        self._identity = asdict(trainer.settings) | {
            "data": _digest([trainer.rows]),
            "layers": list(architecture.layers),
            "links": _digest([np.array(list(masks), dtype="<i8"), *masks.values()]),
            "start": _digest([network.bias, *network.weights.values()]) if has_start else None,
        }

    def save(self, history: list[Record]) -> None:
        """Replace the file, in one step, with the present state."""
        trainer = self._trainer
        words = dict(trainer.noise.rng.bit_generator.state)
        header = {
            "format": FORMAT,
            "run": self._identity,
            "seed": trainer.seed,
            "update": trainer.update,
            "rng": words | {"state": {"state": words["state"]["state"].tolist()}},
            "history": [asdict(r) | {"weight_sizes": [*r.weight_sizes.items()]} for r in history],
        }
        arrays: dict[str, Any] = trainer.arrays() | {"checkpoint": np.array(json.dumps(header))}
        with writing(self.path) as file:
            np.savez(file, **arrays)

    def restore(self, *, check_seed: bool) -> list[Record]:
        """Put the trainer in the saved state, and return the history; none if there is no file."""
        if not os.path.exists(self.path):
            return []
        with reading(self.path) as file:
            stored = read_arrays(file) or {}
            try:
                header = json.loads(stored["checkpoint"].item())
                self._check(header, check_seed)
                return self._load(header, stored)
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
                raise InputError(
                    "this is not a training checkpoint, or it is damaged; it was left as it is, "
                    "so delete it or choose another name"
                ) from None

    def _check(self, header: dict[str, Any], check_seed: bool) -> None:
        if header["format"] != FORMAT:
            raise InputError(
                f"checkpoint format {shown(header['format'])} is not one that this softdeep "
                "reads; upgrade it"
            )
        differences = [
            f"other {name}"
            if name in ("data", "links", "start")
            else f"{name} {shown(header['run'][name])}, not {shown(value)}"
            for name, value in self._identity.items()
            if header["run"][name] != value
        ]
        differences += ["another seed"] * (check_seed and header["seed"] != self._trainer.seed)
        if differences:
            raise InputError(
                f"this checkpoint is of a run with {'; '.join(differences)}. Repeat that run's "
                "arguments to resume it, or choose another name"
            )

    def _load(self, header: dict[str, Any], stored: dict[str, Array]) -> list[Record]:
        trainer = self._trainer
        for name, array in trainer.arrays().items():
            np.copyto(array, stored[name].reshape(array.shape), casting="equiv")
        trainer.seed, trainer.update = int(header["seed"]), int(header["update"])
        trainer.noise.rng.bit_generator.state = header["rng"]
        return [
            Record(**r | {"weight_sizes": {(k, l): size for (k, l), size in r["weight_sizes"]}})
            for r in header["history"]
        ]
