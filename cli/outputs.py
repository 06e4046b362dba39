"""Checking, before long work, that its results can be saved."""

import os
from collections.abc import Mapping
from pathlib import Path

from softdeep.cli.arguments import check_not_input
from softdeep.regions import InputError
from softdeep.regions.formats.files import as_path


def check_outputs(
    outputs: Mapping[str, tuple[str | None, tuple[str, ...]]], *inputs: str | None
) -> None:
    """Refuse, before any long work, a file that cannot be written or would destroy another.

    `outputs` has each option's path, and the endings that it may have if they matter.
    """
    read = [path for path in inputs if path]
    taken: dict[Path, str] = {}
    for option, (path, suffixes) in outputs.items():
        if path is None:
            continue
        target = Path(os.path.realpath(as_path(path)))
        if suffixes and Path(path).suffix.lower() not in suffixes:
            endings = ", ".join(filter(None, suffixes))
            raise InputError(f"{option} {path}: end the name with one of {endings}")
        is_device = os.path.exists(path) and not os.path.isfile(path)
        is_writable = os.path.isdir(target.parent) and os.access(target.parent, os.W_OK)
        if os.path.isdir(target) or not (is_device or is_writable):
            reason = (
                "it is a folder" if os.path.isdir(target) else "its folder is missing or locked"
            )
            raise InputError(f"cannot write {path}: {reason}")
        if target in taken:
            raise InputError(f"{taken[target]} and {option} name the same file")
        taken[target] = option
        check_not_input(path, read)
