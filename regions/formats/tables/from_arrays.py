"""An array from a file as the text of a table, so that it meets the same checks and notes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.tables.options import Options
from softdeep.regions.scalars import shown


def as_text(arrays: Mapping[str, Array], options: Options) -> tuple[Iterator[str], Options]:
    """Return a line for each row of a file's one array, and the options that read them back."""
    layout = options.separator, options.decimal, options.header, options.index
    if options.skip_lines or any(option is not None for option in layout):
        raise InputError("of the options for tables, an array takes only --shortest-decimals")
    if len(arrays) != 1:
        raise InputError(f"expected one array, and this file has {shown(sorted(arrays))}")
    (array,) = arrays.values()
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError(
            f"expected a vector or a matrix of numbers, got {array.dtype!s:.40} of shape "
            f"{shown(array.shape)}"
        )
    n_rows = None if array.size else 0
    lines = (" ".join(map(_spelled, row)) + "\n" for row in np.atleast_2d(array)[:n_rows])
    return lines, replace(options, separator="space", decimal="point", header=False, index=False)


def _spelled(number: np.generic) -> str:
    """Return a number's text, which for a float has every digit of its binary value."""
    if not isinstance(number, np.floating) or not np.isfinite(number):
        return str(number)
    numerator, denominator = number.as_integer_ratio()
    places = denominator.bit_length() - 1
    sign, digits, _ = Decimal(numerator * 5**places).as_tuple()
    return str(Decimal((sign, digits, -places)))
