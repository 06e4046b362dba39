"""An architecture as one graph of units, whatever layers they are in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softdeep.files import Array, TooLargeError
from softdeep.regions.arrays import layer_slices
from softdeep.regions.machines import Architecture, Machine

MAX_GRAPH_UNITS = 10_000


@dataclass(frozen=True)
class LinkGraph:
    """The symmetric matrix of allowed links, over the visible units and then the hidden ones."""

    architecture: Architecture
    linked: Array

    @classmethod
    def of(cls, architecture: Architecture) -> "LinkGraph":
        """Return the links that `architecture` allows."""
        size, spans = sum(architecture.layers), layer_slices(architecture.layers)
        if size > MAX_GRAPH_UNITS:
            raise TooLargeError(
                f"bounds and searches take up to {MAX_GRAPH_UNITS:,} units, got {size:,}"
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

    def twins(self, units: Array, among: Array) -> list[Array]:
        """Group `units` by their links to those `among`. No two in a group are linked."""
        groups: dict[bytes, list[int]] = {}
        rows = np.packbits(self.linked[np.ix_(units, among)], axis=1)
        for unit, row in zip(units.tolist(), rows, strict=True):
            groups.setdefault(row.tobytes(), []).append(unit)
        return list(map(np.array, groups.values()))

    def among(self, units: Array) -> "LinkGraph":
        """Return the graph of some units, in rising order, of which the first is visible."""
        layers = [units[self.layer[units] == k] for k in np.unique(self.layer[units])]
        masks = {
            (k, l): self.linked[np.ix_(layers[k], layers[l])]
            for k in range(len(layers))
            for l in range(k)
        }
        return LinkGraph.of(Architecture(map(len, layers), masks))

    def placed(self, units: Array, machine: Machine) -> Array:
        """Put a machine on `units`, in a symmetric matrix with the biases on its diagonal."""
        weights, biases = LinkGraph.of(machine.architecture).arrays(machine)
        matrix = np.zeros(self.linked.shape, object)
        matrix[np.ix_(units, units)] = weights + weights.T + np.diag(biases)
        return matrix

    def from_matrix(self, matrix: Array) -> Machine:
        """Return the machine of such a matrix."""
        return self.machine(matrix, matrix.diagonal())
