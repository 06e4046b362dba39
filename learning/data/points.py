"""Rows to count over or to plot: any table of numbers, or anything that `load_data` takes."""

import os
from typing import Any

import numpy as np

from softdeep.learning.data.dataset import first_non_bit
from softdeep.learning.data.files import holds_arrays, read_data
from softdeep.learning.data.loading import is_named, load_data
from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.table import read_table


def read_points(
    source: str,
    *,
    binarize: str | None = None,
    split: str | None = None,
    numbers: str = "compact",
    **table: Any,
) -> tuple[Array, list[str]]:
    """Return the rows of one split, by default the training one, and notes on their reading.

    A file may hold any real numbers, and those of a text table are exact as written.
    """
    if binarize is not None or is_named(source) or os.path.isdir(source):
        data = load_data(source, binarize=binarize, **table)
        splits, notes = data.splits, [text.removeprefix(f"{source}: ") for text in data.notes]
        notes += [f"the binarization is {data.binarization}"] * (binarize is not None)
    else:
        splits, notes = _as_they_are(source, numbers, table)
    if (split := split or "train") not in splits:
        raise InputError(f"{source} has no split {split!r}, only {', '.join(splits)}")
    if not len(rows := splits[split]):
        raise InputError(f"{source} holds no points")
    if len(splits) > 1:
        notes.append(f"its {len(rows):,} {split} rows are used; --split chooses others")
    return rows, notes


def _as_they_are(
    path: str, numbers: str, table: dict[str, Any]
) -> tuple[dict[str, Array], list[str]]:
    if not holds_arrays(path):
        found = read_table(path, numbers=numbers, **table)
        return {"train": found.rows}, list(found.notes)
    splits = read_data(path, may_be_grey=True, table=table).splits
    is_grey = splits["train"].dtype == np.uint8 and first_non_bit(splits["train"]) is not None
    return splits, ["grey values are taken as they are; --binarize makes bits of them"] * is_grey
