"""Machines as NumPy's .npz: for large ones. Nothing in it is pickled."""

import math
import re
import zipfile
import zlib
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from softdeep.regions.arrays import Array, is_exact
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.formats.stored import FORMAT, as_texts, check_format, named_blocks
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import shown

MAX_BYTES = 4_000_000_000

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    SyntaxError,
    TokenError,
    ValueError,
)


def write_npz(machine: Machine, file: BinaryIO) -> None:
    """Write floats as they are, and exact numbers as int64 or, failing that, as text."""
    arrays: dict[str, Any] = {"format": np.array(FORMAT), "layers": np.array(machine.layers)}
    arrays |= {f"weights_{k}_{l}": _stored(block) for (k, l), block in machine.weights.items()}
    arrays |= {f"biases_{k}": _stored(vector) for k, vector in enumerate(machine.biases)}
    _check_size(sum(array.nbytes for array in arrays.values()))
    np.savez_compressed(file, **arrays)


def _stored(array: Array) -> Array:
    if not is_exact(array):
        return array
    if all(isinstance(number, int) and abs(number) < 2**63 for number in array.flat):
        return array.astype(np.int64)
    return as_texts(array)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise TooLargeError(f"the arrays take {shown(n_bytes)} bytes; the limit is {MAX_BYTES:,}")


def read_npz(file: BinaryIO) -> Machine:
    """Return the machine in an .npz file."""
    arrays = _arrays(file)

    def take(name: str) -> Any:
        if name not in arrays:
            raise InputError(f"the array {name!r} is missing; is this a machine saved by softdeep?")
        return arrays.pop(name)

    check_format(take("format").tolist())
    layers = take("layers")
    biases = [take(f"biases_{k}") for k in range(layers.size)]
    for name in arrays:
        if not re.fullmatch(r"weights_\d+_\d+", name):
            raise InputError(f"unknown array {shown(name)}")
    blocks = {name.removeprefix("weights_").replace("_", ","): w for name, w in arrays.items()}
    return Machine(layers.tolist(), named_blocks(blocks), biases)


def _arrays(file: BinaryIO) -> dict[str, Array]:
    arrays, claimed = {}, 0
    try:
        with zipfile.ZipFile(file) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    is_first_version = npy.read_magic(member) == (1, 0)
                    read = (
                        npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                    )
                    shape, _, dtype = read(member)
                    # The header is checked first, as reading allocates whatever it claims.
                    claimed += math.prod(shape) * max(dtype.itemsize, 1)
                    _check_size(claimed)
                    if dtype.kind not in "biufU":
                        raise InputError(f"{shown(name)} holds {dtype}, and not numbers")
                    member.seek(0)
                    arrays[name.removesuffix(".npy")] = npy.read_array(member, allow_pickle=False)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this .npz file is damaged ({error})") from None
    return arrays
