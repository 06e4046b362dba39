"""Machines in floats, for formats that hold nothing else."""

import numpy as np

from softdeep.regions.arrays import approximately, as_floats_if_equal
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import shown


def in_floats(machine: Machine, dtype: str | None) -> Machine:
    """Return `machine` rounded to `dtype`. Without one, return an equal machine or refuse."""
    if dtype not in (None, "float32", "float64"):
        raise InputError(f"dtype must be 'float32' or 'float64', got {shown(dtype)}")
    arrays = [*machine.biases, *machine.weights.values()]
    if dtype is not None:
        with np.errstate(over="ignore", under="ignore"):
            arrays = [approximately(array).astype(dtype) for array in arrays]
        if not all(np.isfinite(array).all() for array in arrays):
            raise TooLargeError(f"a parameter of this machine is past the range of {dtype}")
    elif machine.exact:
        arrays = as_floats_if_equal(arrays, np.float64)
        if arrays[0].dtype == object:
            raise InputError(
                "floats cannot hold these parameters exactly, and rounding can change a count; say "
                "--dtype float64 to round them, or save the machine as plain .json or .npz"
            )
    depth = len(machine.layers)
    blocks = dict(zip(machine.weights, arrays[depth:], strict=True))
    return Machine(machine.layers, blocks, arrays[:depth])
