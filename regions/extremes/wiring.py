"""An architecture with its layers forgotten: which unit may be linked to which."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import TooLargeError
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.machines.layers import layer_slices
from softdeep.regions.machines.machine import Machine

MAX_WIRED_UNITS = 10_000


@dataclass(frozen=True)
class Wiring:
    """The symmetric matrix of allowed links, over the visible units and then the hidden ones."""

    architecture: Architecture
    linked: Array

    @classmethod
    def of(cls, architecture: Architecture) -> "Wiring":
        """Return the links that `architecture` allows."""
        size, spans = sum(architecture.layers), layer_slices(architecture.layers)
        if size > MAX_WIRED_UNITS:
            raise TooLargeError(
                f"bounds and searches take up to {MAX_WIRED_UNITS:,} units, got {size:,}"
            )
        linked = np.zeros((size, size), dtype=bool)
        for (k, l), mask in architecture.masks.items():
            linked[spans[k], spans[l]], linked[spans[l], spans[k]] = mask, mask.T
        return cls(architecture, linked)

    @property
    def n_visible(self) -> int:
        """The size of layer 0."""
        return self.architecture.layers[0]

    @property
    def n_hidden(self) -> int:
        """The number of other units."""
        return len(self.linked) - self.n_visible

    @cached_property
    def layer(self) -> Array:
        """Each unit's layer."""
        return np.repeat(np.arange(len(self.architecture.layers)), self.architecture.layers)

    @cached_property
    def sloped(self) -> Array:
        """Whether each unit is linked to a visible one, and so can change a piece's slope."""
        return np.asarray(self.linked[:, : self.n_visible].any(axis=1))

    def machine(self, weights: Array, biases: Array) -> Machine:
        """Return the machine with the allowed entries of a matrix's lower triangle."""
        layers = self.architecture.layers
        spans = layer_slices(layers)
        blocks = {
            (k, l): np.where(mask, weights[spans[k], spans[l]], 0)
            for (k, l), mask in self.architecture.masks.items()
        }
        return Machine(layers, blocks, [biases[span] for span in spans])

    def arrays(self, machine: Machine) -> tuple[Array, Array]:
        """Return the lower triangle of a machine's weights, and its biases."""
        spans = layer_slices(machine.layers)
        weights = np.zeros(self.linked.shape, machine.biases[0].dtype)
        for (k, l), block in machine.weights.items():
            weights[spans[k], spans[l]] = block
        return weights, np.concatenate(machine.biases)
