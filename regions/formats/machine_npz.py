"""Machines in softdeep's own layout of an .npz file: for large ones."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array, is_exact
from softdeep.regions.errors import InputError
from softdeep.regions.formats.stored import (
    FORMAT,
    as_texts,
    check_format,
    from_texts,
    named_blocks,
    whole_numbers,
)
from softdeep.regions.machines.layers import checked_layers
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import NumberReader, shown


def to_stored(machine: Machine) -> dict[str, Array]:
    """Return floats as they are, and exact numbers as int64 or, failing that, as text."""
    arrays = {"format": np.array(FORMAT), "layers": np.array(machine.layers)}
    arrays |= {f"weights_{k}_{l}": _stored(block) for (k, l), block in machine.weights.items()}
    return arrays | {f"biases_{k}": _stored(vector) for k, vector in enumerate(machine.biases)}


def _stored(array: Array) -> Array:
    if not is_exact(array):
        return array
    if all(isinstance(number, int) and abs(number) < 2**63 for number in array.flat):
        return array.astype(np.int64)
    return as_texts(array)


def is_stored(arrays: Mapping[str, Array]) -> bool:
    """Return whether these arrays claim to be in this layout."""
    return "format" in arrays and ("layers" in arrays or "biases_0" in arrays)


def from_stored(stored: Mapping[str, Array]) -> Machine:
    """Return the machine that `to_stored` gave these arrays for."""
    arrays, reader = dict(stored), NumberReader()

    def take(name: str) -> Any:
        if name not in arrays:
            raise InputError(f"the array {name!r} is missing; is this a machine saved by softdeep?")
        return from_texts(arrays.pop(name), name, reader)

    version = whole_numbers(take("format"), "format")
    check_format(version[0] if len(version) == 1 else version)
    layers = checked_layers(whole_numbers(take("layers"), "layers"))
    biases = [take(f"biases_{k}") for k in range(len(layers))]
    for name in arrays:
        if not re.fullmatch(r"weights_\d+_\d+", name):
            raise InputError(f"unknown array {shown(name)}")
    blocks = {name.removeprefix("weights_").replace("_", ","): take(name) for name in list(arrays)}
    return Machine(layers, named_blocks(blocks), biases)
