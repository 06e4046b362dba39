"""Named ways to turn grey values into bits. The choice moves a likelihood by many nats."""

import re
from collections.abc import Mapping

import numpy as np

from softdeep.learning.data.dataset import SPLITS, first_non_bit
from softdeep.regions.arrays import Array, to_floats
from softdeep.regions.errors import InputError
from softdeep.regions.scalars import parse_number, shown

CHOICES = "'threshold', 'threshold:T', 'stochastic' or 'stochastic:SEED'"
ADVICE = f"To make bits of other values, name a binarization (--binarize, or binarize=): {CHOICES}"


def check_binarization(method: object) -> None:
    """Refuse an unknown name, before any file is fetched or read."""
    pattern = r"threshold(:.+)?|stochastic(:[0-9]{1,18})?"
    if method is not None and not (isinstance(method, str) and re.fullmatch(pattern, method)):
        raise InputError(f"binarize must be {CHOICES}, got {shown(method)}")


def binarized(
    splits: Mapping[str, Array], method: str | None, name: str
) -> tuple[dict[str, Array], str]:
    """Return the splits as bits, and the name under which the same bits can be made again."""
    wrong = next(filter(None, map(first_non_bit, splits.values())), None)
    if wrong is None:
        return dict(splits), "none"
    if method is None:
        raise InputError(f"{name} is not binary: {wrong}. {ADVICE}")
    kind, _, option = method.partition(":")
    if kind == "threshold":
        text = option.strip() if option else f"{_white(splits, name) / 2:g}"
        level = to_floats(np.array(parse_number(text, "binarize"), dtype=object)).item()
        return {split: rows > level for split, rows in splits.items()}, f"threshold:{text}"
    seed, white = int(option or 0), _white(splits, name)
    return {
        split: _drawn(rows, white, np.random.default_rng([seed, SPLITS.index(split)]))
        for split, rows in splits.items()
    }, f"stochastic:{seed}"


def _white(splits: Mapping[str, Array], name: str) -> int:
    """Return the value that stands for certainly 1: either 1, or 255 for 8-bit images."""
    low, high = min(a.min() for a in splits.values()), max(a.max() for a in splits.values())
    if low >= 0 and high <= 1:
        return 1
    if low >= 0 and 127 < high <= 255 and all((a % 1 == 0).all() for a in splits.values()):
        return 255
    raise InputError(
        f"{name} runs from {low} to {high}, which is neither the scale 0 to 1 nor 8-bit grey; "
        "rescale it, or use 'threshold:T' to make every value above T a 1"
    )


def _drawn(rows: Array, white: int, rng: np.random.Generator) -> Array:
    parts = np.array_split(rows, -(-rows.size // (1 << 22)))
    return np.concatenate([white * rng.random(part.shape) < to_floats(part) for part in parts])
