"""Checking, before long work, that its results can be saved."""

import os
import tempfile

from softdeep.cli.arguments import check_not_input
from softdeep.regions import InputError, Machine, save


def check_outputs(machine: str | None, other: str | None, *, inputs: list[str | None]) -> None:
    """Refuse names that are inputs, are the same, lie in no folder, or end in no machine format."""
    paths = [path for path in (machine, other) if path is not None]
    for path in paths:
        check_not_input(path, [name for name in inputs if name is not None])
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            reason = "it is a folder" if os.path.isdir(path) else "its folder does not exist"
            raise InputError(f"cannot write {path}: {reason}")
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError(f"{machine} is named for two outputs")
    if machine is not None:
        with tempfile.TemporaryDirectory() as scratch:
            trial = os.path.join(scratch, os.path.basename(machine))
            try:
                save(Machine((1, 1)), trial)
            except InputError as error:
                raise InputError(str(error).replace(trial, machine)) from None
