"""`load` and `save`."""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from softdeep import files
from softdeep.files import Array, InputError, PathLike, TableOptions, remedy
from softdeep.regions import machines
from softdeep.regions.counting import Domain
from softdeep.regions.formats import named_arrays
from softdeep.regions.formats.ine import write_ine
from softdeep.regions.formats.machine_json import from_json, to_json
from softdeep.regions.formats.named_arrays import Naming, WeightNames
from softdeep.regions.formats.stored import FORMAT, from_stored, is_stored, to_stored
from softdeep.regions.machines import Machine

_WRITERS = {
    ".npz": files.write_npz,
    ".mat": files.write_mat,
    ".safetensors": files.write_safetensors,
}


def load(
    path: PathLike,
    *,
    weights: WeightNames | None = None,
    biases: Sequence[str] | None = None,
    rows: str | None = None,
    spins: bool = False,
) -> Machine:
    """Return the machine in a JSON, .npz, .mat or .safetensors file; the content tells which.

    A decimal in JSON is read exactly as written, unless the file names a float ``"dtype"``. Nothing
    is unpickled.

    Parameters
    ----------
    path
        The file.
    weights, biases, rows, spins
        For arrays from another program, as in `from_arrays`.

    Returns
    -------
    Machine
        With nothing rounded.
    """
    return read_machine(path, Naming(weights, biases, rows, spins), {})[0]


def read_machine(
    path: PathLike, naming: Naming, table: Mapping[str, Any]
) -> tuple[Machine, list[str]]:
    """Return the machine in a file, and notes. With `naming.visible`, text is a full matrix."""
    is_named = naming != Naming(spins=naming.spins)
    with files.reading(path) as opened:
        file = files.rewindable(opened)
        arrays = files.read_arrays(file, max_exact=machines.MAX_WEIGHTS + 2 * machines.MAX_UNITS)
        if arrays is None and naming.visible is not None:
            return _from_table(file, naming, table)
        if table:
            raise InputError(
                "the options for tables are for a full matrix as text",
                remedy("read one with {}", "from_matrix"),
            )
        if arrays is not None and (is_named or not is_stored(arrays)):
            return naming.read(arrays)
        if is_named:
            raise InputError("this file has no named arrays, so names for its parts do not apply")
        machine = from_json(files.read_text(file)) if arrays is None else from_stored(arrays)
        return machines.from_spins(machine.weights, machine.biases) if naming.spins else machine, []


def _from_table(
    file: BinaryIO, naming: Naming, options: Mapping[str, Any]
) -> tuple[Machine, list[str]]:
    if naming != Naming(spins=naming.spins, visible=naming.visible) or naming.visible is None:
        raise InputError("a table has no named arrays, so names for its parts do not apply")
    table = files.table_in(files.text_pieces(file, files.MAX_TEXT_BYTES), TableOptions(**options))
    (size, width), rows = table.rows.shape, table.rows
    if width not in (size, size + 1):
        raise InputError(
            f"a matrix of {size} rows needs {size} columns, and may have the biases as one more, "
            f"got {width}"
        )
    biases = rows[:, size] if width > size else None
    remark = "the last column is taken as the biases" if width > size else "the biases are zero"
    machine = machines.from_matrix(
        rows[:, :size], biases, visible=naming.visible, spins=naming.spins
    )
    return machine, [*table.notes, remark]


def save(
    machine: Machine,
    path: PathLike,
    *,
    weights: WeightNames | None = None,
    biases: Sequence[str] | None = None,
    rows: str | None = None,
    spins: bool = False,
    dtype: str | None = None,
    domain: Domain | None = None,
) -> None:
    """Write `machine` to a .json, .npz, .mat or .safetensors file, or export it as .ine.

    `load` gives it back exactly, unless `dtype` says to round it to ``"float64"`` or
    ``"float32"``. An existing file is replaced only once the new one is complete.

    Parameters
    ----------
    machine, path
        What to write, and where; the ending of the name chooses the format.
    weights, biases, rows, spins
        How another program wants the arrays, as in `to_arrays`.
    dtype
        The float type to round to, if any.
    domain
        For .ine, where the regions are to be counted. The default is ``"space"``.
    """
    machines.check_machine(machine)
    suffix = files.as_path(path).suffix.lower()
    if suffix not in (".json", ".ine", *_WRITERS):
        raise InputError(
            f"cannot tell the format of {path}",
            "end the name with .json, .npz, .mat, .safetensors or .ine",
        )
    naming = Naming(weights, biases, rows, spins)
    if naming != Naming() and suffix not in _WRITERS:
        raise InputError(f"a {suffix} file has no named arrays and no ±1 units", "use .npz or .mat")
    if domain is not None and suffix != ".ine":
        raise InputError(f"only an .ine file has a domain, and {path} is none")
    is_own = naming == Naming() and suffix not in (".mat", ".safetensors")
    if is_own and dtype is not None:
        machine = machines.in_floats(machine, dtype)
    with files.writing(path) as file:
        if not is_own:
            _WRITERS[suffix](_for_others(machine, suffix, naming, dtype), file)
        elif suffix == ".npz":
            files.write_npz(to_stored(machine), file)
        elif suffix == ".ine":
            write_ine(machine, "space" if domain is None else domain, file)
        elif file.write(to_json(machine).encode()) > files.MAX_TEXT_BYTES:
            raise InputError(
                "this machine is too large for JSON", f"save it as .npz, not as {path}"
            )


def _for_others(
    machine: Machine, suffix: str, naming: Naming, dtype: str | None
) -> dict[str, Array]:
    # Salakhutdinov's programs would take ±1 parameters under their names for 0/1 ones.
    if suffix == ".mat" and naming == Naming():
        for layout in (named_arrays.MATLAB_RBM, named_arrays.MATLAB_DBM):
            if layout.holds(machine):
                naming = Naming(layout.weights, layout.biases, layout.rows)
    arrays = named_arrays.to_arrays(
        machine,
        weights=naming.weights,
        biases=naming.biases,
        rows=naming.rows,
        spins=naming.spins,
        dtype=dtype,
    )
    marks = {files.VERSION_MARK: FORMAT} | ({files.SPIN_MARK: 1} if naming.spins else {})
    return arrays | {name: np.array(value) for name, value in marks.items()}
