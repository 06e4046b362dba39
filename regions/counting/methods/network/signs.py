"""The exact sign of every hidden unit's input at given points."""

import numpy as np

from softdeep.files import Array, approximately
from softdeep.regions.arrays import integer_product, to_integers
from softdeep.regions.counting.methods.network.layers import Layers, normal

_EPS = float(np.finfo(np.float64).eps)
# These cover the roundings in a bound's own sums, and underflow.
_SLACK, _TINY = 1 + 2.0**-20, 1e-150


def signs_at(layers: Layers, points: Array) -> Array:
    """Return −1, 0 or 1 for each point, which is in the chart's coordinates, and each unit."""
    signs, is_sure = _in_floats(layers, points)
    if not is_sure.all():
        signs[~is_sure] = _in_integers(layers, points[~is_sure])
    return signs


def _in_floats(layers: Layers, points: Array) -> tuple[Array, Array]:
    signs = np.zeros((len(points), layers.n_units), np.int8)
    is_sure, slope = np.ones(len(points), bool), layers.rounded_slope
    gamma = (layers.n_units + layers.dimension + 8) * _EPS
    x = np.column_stack([normal(approximately(points), points), np.ones(len(points))])
    outputs: list[tuple[Array, Array]] = []
    with np.errstate(all="ignore"):
        for span, layer in zip(layers.spans, layers.rounded, strict=False):
            z, bound = x @ layer.direct.T, gamma * abs(x) @ abs(layer.direct.T)
            for l, block in layer.blocks.items():
                z, bound = z + outputs[l][0] @ block.T, bound + outputs[l][1] @ abs(block.T)
            bound = _SLACK * bound + _TINY
            is_sure &= ((bound < abs(z)) & np.isfinite(z)).all(axis=1)
            signs[:, span] = np.where(z > 0, 1, -1)
            # Only the points at which every sign is sure matter, and there the gains are right.
            gains = np.where(z > 0, 1, slope)
            outputs.append((gains * z, abs(gains) * (bound + gamma * abs(z))))
    return signs, is_sure


def _in_integers(layers: Layers, points: Array) -> Array:
    tops, bottom = to_integers(points)
    x = np.column_stack([tops, np.full(len(points), bottom, object)])
    signs, outputs = np.zeros((len(points), layers.n_units), np.int8), list[Array]()
    for span, layer in zip(layers.spans, layers.exact, strict=False):
        z = integer_product(x, layer.direct.T)
        for l, block in layer.blocks.items():
            z = z + integer_product(outputs[l], block.T)
        signs[:, span] = np.sign(z)
        outputs.append(z * layers.gains(z > 0))
    return signs
