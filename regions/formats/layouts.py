"""Which named array is which part of a machine."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from softdeep.regions.arrays import Numbers
from softdeep.regions.errors import InputError
from softdeep.regions.formats.stored import MARKS, named_blocks
from softdeep.regions.machines.layers import MAX_HIDDEN_LAYERS, Pair, checked_pair
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import shown

WeightNames = str | Sequence[str] | Mapping[Pair, str]


@dataclass(frozen=True)
class Layout:
    """The names of the blocks and of the biases, and which layer a block's rows are, if known."""

    weights: dict[Pair, str]
    biases: list[str]
    rows: str | None

    @classmethod
    def named(cls, weights: WeightNames, biases: Sequence[str], rows: str | None) -> "Layout":
        """Return the layout that a user describes, or refuse it."""
        if rows not in (None, "lower", "higher"):
            raise InputError(f"rows must be 'lower' or 'higher', got {shown(rows)}")
        if isinstance(weights, Mapping):
            layers = (1,) * (MAX_HIDDEN_LAYERS + 1)
            pairs = [checked_pair(key, layers) for key in weights]
            blocks = dict(zip(pairs, _names(list(weights.values()), "weights"), strict=True))
        else:
            blocks = {(l + 1, l): name for l, name in enumerate(_names(weights, "weights"))}
        return cls(blocks, _names(biases, "biases"), rows)

    @classmethod
    def own(cls, machine: Machine) -> "Layout":
        """Return softdeep's names for the parts of a machine."""
        weights = {(k, l): f"weights_{k}_{l}" for k, l in machine.weights}
        return cls(weights, [f"biases_{k}" for k in range(len(machine.layers))], "higher")

    @property
    def names(self) -> list[str]:
        """The names of the weights, then those of the biases."""
        return [*self.weights.values(), *self.biases]

    def holds(self, machine: Machine) -> bool:
        """Return whether every parameter of `machine` has a place here."""
        unnamed = (w for pair, w in machine.weights.items() if pair not in self.weights)
        return len(self.biases) == len(machine.layers) and not any(w.any() for w in unnamed)

    def check_names(self, machine: Machine) -> None:
        """Refuse names under which a part of `machine` would be lost."""
        for pair in self.weights:
            checked_pair(pair, machine.layers)
        if not self.holds(machine):
            raise InputError(
                f"this machine needs names for {len(machine.layers)} vectors of biases and for the "
                f"blocks {shown(list(machine.weights))}"
            )
        if len({*self.names, *MARKS}) < len(self.names) + len(MARKS):
            raise InputError(f"each array needs a name of its own, got {shown(self.names)}")


def _names(names: object, what: str) -> list[str]:
    if isinstance(names, str):
        return [names]
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} must give the names of arrays, got {shown(names)}")
    return list(names)


# As the programs of Salakhutdinov and Hinton save them.
MATLAB_RBM = Layout({(1, 0): "vishid"}, ["visbiases", "hidbiases"], "lower")
MATLAB_DBM = Layout(
    {(1, 0): "vishid", (2, 1): "hidpen"}, ["visbiases", "hidbiases", "penbiases"], "lower"
)
SKLEARN = Layout({(1, 0): "components_"}, ["intercept_visible_", "intercept_hidden_"], "higher")

_KNOWN = (
    MATLAB_DBM,
    MATLAB_RBM,
    Layout({(1, 0): "vishid"}, ["visbiases", "hidrecbiases"], "lower"),
    Layout({(1, 0): "hidpen"}, ["hidgenbiases", "penrecbiases"], "lower"),
    SKLEARN,
)
_MATRICES = ("vishid", "hidpen", "hidpen2", "hidtop", "labpen", "labtop")


def known_layout(arrays: Mapping[str, Numbers]) -> Layout:
    """Return the layout that these names belong to, or say how to describe it."""
    if "biases_0" in arrays:
        return _own_layout([name for name in arrays if isinstance(name, str)])
    for layout in _KNOWN:
        if all(name in arrays for name in layout.names):
            _check_nothing_is_lost(layout, arrays)
            return layout
    if "checkpoint" in arrays and "chains" in arrays:
        raise InputError(
            "this is a training checkpoint; learning.load_checkpoint opens it, and "
            "'softdeep convert FILE OUT' saves its machine"
        )
    raise InputError(
        f"these arrays are in no layout that softdeep knows: {listed(arrays)}. Name the weights "
        "and biases, as in 'softdeep convert FILE OUT --weights W --biases VISIBLE,HIDDEN'"
    )


def _own_layout(names: list[str]) -> Layout:
    ours = [name for name in names if name.lower().startswith(("weights_", "biases_"))]
    biases = [f"biases_{k}" for k in range(sum(name.startswith("biases_") for name in ours))]
    blocks = {}
    for name in sorted(set(ours).difference(biases)):
        if not (match := re.fullmatch(r"weights_(\d+)_(\d+)", name)):
            raise InputError(f"{shown(name)} is not weights_k_l, or biases_k for k = 0, 1, …")
        blocks[f"{match[1]},{match[2]}"] = name
    return Layout.named(named_blocks(blocks), biases, "higher")


def _check_nothing_is_lost(layout: Layout, arrays: Mapping[str, Numbers]) -> None:
    for name in _MATRICES:
        if name in arrays and name not in layout.names:
            what = (
                "links label units, of which just one is on; a Machine has no such units"
                if name.startswith("lab")
                else "is another layer of weights, and its biases are not those of a DBM"
            )
            raise InputError(
                f"{name!r} {what}. To take the machine without it, which has another "
                "distribution, run 'softdeep convert FILE OUT --weights "
                f"{','.join(layout.weights.values())} --biases {','.join(layout.biases)} "
                f"--rows {layout.rows}'"
            )


def listed(arrays: Mapping[str, Numbers]) -> str:
    """Return the names and shapes of some arrays, for a message."""
    names = [name for name in arrays if name not in MARKS]
    entries = [
        f"{name!r:.80} {getattr(arrays[name], 'shape', '')}".strip() for name in islice(names, 12)
    ]
    return ", ".join(entries + [f"and {len(names) - 12} more"] * (len(names) > 12)) or "none"
