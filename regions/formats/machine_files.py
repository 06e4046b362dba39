"""`load` and `save`."""

import io

from softdeep.regions.errors import InputError
from softdeep.regions.formats.files import (
    MAX_TEXT_BYTES,
    PathLike,
    as_path,
    read_text,
    reading,
    writing,
)
from softdeep.regions.formats.machine_json import from_json, to_json
from softdeep.regions.formats.machine_npz import read_npz, write_npz
from softdeep.regions.machines.machine import Machine, check_machine


def load(path: PathLike) -> Machine:
    """Return the machine in a JSON or .npz file; the content, not the name, tells which.

    A decimal in JSON is read exactly as written, unless the file names a float ``"dtype"``.
    """
    with reading(path) as opened:
        file = opened if opened.seekable() else io.BytesIO(opened.read(MAX_TEXT_BYTES + 1))
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        return read_npz(file) if is_zip else from_json(read_text(file))


def save(machine: Machine, path: PathLike) -> None:
    """Write `machine` to a .json or .npz file, from which `load` gives it back exactly.

    An existing file is replaced only once the new one is complete.
    """
    check_machine(machine)
    suffix = as_path(path).suffix.lower()
    if suffix not in (".json", ".npz"):
        raise InputError(f"cannot tell the format of {path}; end the name with .json or .npz")
    with writing(path) as file:
        if suffix == ".npz":
            write_npz(machine, file)
        elif file.write(to_json(machine).encode()) > MAX_TEXT_BYTES:
            raise InputError(f"this machine is too large for JSON; save it as .npz, not as {path}")
