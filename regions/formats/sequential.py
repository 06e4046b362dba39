"""Networks that are a chain of layers: PyTorch's modules and state dicts, and named matrices."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from softdeep.files import (
    Array,
    InputError,
    Numbers,
    Remedy,
    library,
    raised_at,
    remedy,
    shown,
    to_exact,
)
from softdeep.regions.arrays import to_array
from softdeep.regions.formats.affine import Affine, NetworkBuilder
from softdeep.regions.machines import ReluNetwork, checked_layers

_ONNX = "export the model to ONNX, which records its operations"
_SQUASHING = ("Softmax", "LogSoftmax", "Sigmoid")


def chain(
    matrices: Sequence[Array], biases: Sequence[Array | None], negative_slope: Numbers
) -> ReluNetwork:
    """Return the network with an activation between each matrix and the next."""
    layers = checked_layers([matrices[0].shape[1], *map(len, matrices)])
    weights = {(l + 1, l): matrix for l, matrix in enumerate(matrices)}
    vectors = [
        np.zeros(len(matrix), matrix.dtype) if bias is None else bias
        for matrix, bias in zip(matrices, biases, strict=True)
    ]
    return ReluNetwork(layers, weights, vectors, negative_slope)


def from_torch(model: Any, *, negative_slope: Numbers = None) -> ReluNetwork:
    """Return the network of a ``torch.nn.Sequential``, or of a state dict of ``Linear`` layers.

    Parameters
    ----------
    model
        A `Sequential`, which may hold others, of `Linear`, `ReLU`, `LeakyReLU`, `PReLU` with one
        slope, `Flatten`, `Identity` and `Dropout`, which does nothing, as after ``eval()``. Any
        other module is refused. Export a model with a `forward` of its own to ONNX, and `load` it.
    negative_slope
        For a state dict, which does not record its activations. One is put between each layer and
        the next: by default ReLU, whose slope is 0. Layers are ordered by the numbers in their
        names, or else as they were defined. This reading is logged as a warning, as in `load`.

    Returns
    -------
    ReluNetwork
        With nothing rounded: in floats, unless folding two `Linear` layers needs exact numbers.

    Examples
    --------
    >>> from_torch({"0.weight": [[1.0], [-1.0]], "2.weight": [[1.0, 1.0]], "2.bias": [0.5]})
    <ReluNetwork (1, 2, 1), float64>
    """
    if isinstance(model, Mapping):
        network, [note] = from_state_dict(model, negative_slope)
        logging.getLogger(__name__).warning(note)
        return network
    nn = library("torch.nn", "from_torch")
    if not isinstance(model, nn.Module):
        raise InputError(f"expected a torch.nn.Sequential or a state dict, got {shown(model)}")
    if negative_slope is not None:
        raise InputError("negative_slope is for a state dict; a module has its own activations")
    modules = list(_modules(model, nn))
    if (first := next((m for m in modules if isinstance(m, nn.Linear)), None)) is None:
        raise InputError("this model has no Linear layer")
    builder = NetworkBuilder(first.in_features)
    value = builder.inputs
    for module in modules:
        try:
            value = _applied(module, value, builder, nn, first.weight)
        except InputError as error:
            raise raised_at(shown(module), error) from None
    return builder.network(value)


def _modules(module: Any, nn: Any) -> Iterator[Any]:
    """Yield the modules in the order of their use. A subclass counts if it keeps its `forward`."""
    kinds = nn.Linear, nn.ReLU, nn.LeakyReLU, nn.PReLU, nn.Flatten, nn.Identity, nn.Dropout
    name, forward = type(module).__name__, getattr(module.forward, "__func__", None)
    if module._forward_hooks or module._forward_pre_hooks:
        raise InputError(f"the module {name} has a hook, which may change what it computes", _ONNX)
    if forward is nn.Sequential.forward:
        for child in module:
            yield from _modules(child, nn)
    elif any(forward is kind.forward for kind in kinds):
        yield module
    else:
        raise InputError(
            f"the module {name} is not supported: a network is a Sequential of "
            f"{', '.join(kind.__name__ for kind in kinds)}",
            "" if type(module).__module__.startswith("torch.") else _ONNX,
            "if it comes last, model[:-1] gives the logits" * (name in _SQUASHING),
        )


def _applied(module: Any, value: Affine, builder: NetworkBuilder, nn: Any, like: Any) -> Affine:
    if isinstance(module, nn.Linear):
        bias = None if module.bias is None else to_array(module.bias, "bias")
        return value.mapped(to_array(module.weight, "weight"), bias)
    if isinstance(module, nn.ReLU):
        return builder.activated(value, 0)
    if isinstance(module, nn.LeakyReLU):
        # PyTorch rounds the slope to the type that it computes in, and so does its export to ONNX.
        rounded = np.float64 if like.element_size() == 8 else np.float32
        return builder.activated(value, float(rounded(module.negative_slope)))
    if isinstance(module, nn.PReLU):
        if len(slopes := set(to_array(module.weight, "weight").tolist())) > 1:
            raise InputError("its slopes differ, and a network has one slope for all its units")
        return builder.activated(value, slopes.pop())
    return value


def is_state_dict(arrays: Mapping[str, Numbers]) -> bool:
    """Return whether arrays are named as the parameters of two or more of PyTorch's layers."""
    names = [*arrays, *getattr(arrays, "skipped", ())]
    return sum(name.endswith(".weight") for name in names) > 1


def from_state_dict(
    state: Mapping[str, Numbers], negative_slope: Numbers
) -> tuple[ReluNetwork, list[str]]:
    """Return the chain of the layers, and a note on what was assumed."""
    for key in state:
        if not isinstance(key, str) or not re.fullmatch(r"(.+\.)?(weight|bias)", key):
            owner = (
                "BatchNorm, which is not supported"
                if "running_" in str(key) or "num_batches" in str(key)
                else "no Linear layer"
            )
            raise InputError(f"{shown(key)} belongs to {owner}")
    arrays = {key: to_array(values, key) for key, values in state.items()}
    layers = list(dict.fromkeys(re.sub("(weight|bias)$", "", key) for key in arrays))
    if not layers:
        raise InputError("this state dict is empty")
    matrices = {layer: _matrix(arrays, f"{layer}weight") for layer in layers}
    # PyTorch lists layers as they were defined, each with its weight first. Most files sort them.
    as_defined = [key for l in layers for key in (f"{l}weight", f"{l}bias") if key in arrays]
    layers = _in_order(matrices, is_ordered=list(arrays) == as_defined != sorted(arrays))
    _check_gaps(layers)
    slope = 0 if negative_slope is None else negative_slope
    network = chain([matrices[l] for l in layers], [arrays.get(f"{l}bias") for l in layers], slope)
    kind = f"a negative slope of {shown(slope)}" if to_exact(slope, "negative_slope") else "ReLU"
    return network, [
        f"a state dict does not record its operations; it is read as the chain "
        f"{', '.join(layer.rstrip('.') for layer in layers)}, with {kind} between its layers"
    ]


def _matrix(arrays: Mapping[str, Array], name: str) -> Array:
    if name not in arrays:
        raise InputError(f"there is a bias, and no {shown(name)}")
    if (n_axes := arrays[name].ndim) != 2:
        owner = "a convolution" if n_axes > 2 else "a normalisation or a PReLU"
        raise InputError(
            f"{shown(name)} has the shape {arrays[name].shape}, so it belongs to {owner}, and a "
            "state dict may hold only Linear layers"
        )
    return arrays[name]


def _in_order(matrices: Mapping[str, Array], is_ordered: bool) -> list[str]:
    """Return the layers by their numbers, or as they come, or in the one order that fits."""

    def fits(order: list[str]) -> bool:
        return all(len(matrices[a]) == matrices[b].shape[1] for a, b in pairwise(order))

    order = list(matrices)
    if len({re.sub(r"\d+", "", layer) for layer in order}) == 1:
        order.sort(key=lambda layer: [int(n[:18]) for n in re.findall(r"\d+", layer)])
    elif not is_ordered:
        order = _by_shape(matrices)
    if order and fits(order):
        return order
    shapes = ", ".join(f"{layer:.80}weight {w.shape}" for layer, w in list(matrices.items())[:12])
    raise InputError(
        f"the names and shapes do not put these layers in one chain: {shapes}", _ONNX, _name_them()
    )


def _by_shape(matrices: Mapping[str, Array]) -> list[str]:
    """Return the chain if each step of it is forced, and otherwise nothing."""
    rest, order = dict(matrices), list[str]()
    outputs = {len(matrix) for matrix in rest.values()}
    found = [layer for layer, matrix in rest.items() if matrix.shape[1] not in outputs]
    while len(found) == 1:
        order.append(found[0])
        size = len(rest.pop(found[0]))
        found = [layer for layer, matrix in rest.items() if matrix.shape[1] == size]
        # A square layer could not come later, if the chain never returns to this size.
        square = [layer for layer in found if len(rest[layer]) == size]
        if square and sum(len(matrix) == size for matrix in rest.values()) == len(square):
            found = square
    return [] if rest else order


def _name_them() -> Remedy:
    return remedy(
        "name the layers in order, with {}, {} and {}",
        ("weights", None),
        ("biases", None),
        ("negative_slope", 0),
    )


def _check_gaps(layers: list[str]) -> None:
    """Refuse neighbours in a Sequential, between which there is no place for an activation."""
    places = [re.fullmatch(r"(.*\.)?(\d{1,9})\.", layer) for layer in layers]
    steps = [(int(b[2]) - int(a[2]), a, b) for a, b in pairwise(places) if a and b and a[1] == b[1]]
    # In a ModuleList, which has a name, all the layers are neighbours.
    is_sequential = any(step > 1 or not a[1] for step, a, _ in steps)
    for step, a, b in steps:
        if step == 1 and is_sequential:
            raise InputError(
                f"the layers {shown(a[0][:-1])} and {shown(b[0][:-1])} are neighbours, so there "
                "may be no activation between them",
                _ONNX,
                _name_them(),
            )
