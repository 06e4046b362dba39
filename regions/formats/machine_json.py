"""Machines as JSON: small, exact, and fit to edit."""

import difflib
import json
from fractions import Fraction
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array, to_array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.stored import FORMAT, as_text, check_format, named_blocks
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import Exact, parse_number, shown

_KEYS = ("format", "dtype", "layers", "weights", "biases")
# Other programs read a JSON number as a float, which holds integers up to this size.
_SAFE_INTEGER = 2**53


def to_json(machine: Machine) -> str:
    """Return the text of a machine file, with one row of numbers to a line."""
    lines = [f'  "format": {FORMAT}']
    if not machine.exact:
        lines.append(f'  "dtype": "{machine.biases[0].dtype}"')
    lines.append(f'  "layers": {list(machine.layers)}')
    blocks = [f'\n    "{k},{l}": {_rows(block, 4)}' for (k, l), block in machine.weights.items()]
    lines.append('  "weights": {' + ",".join(blocks) + "\n  }")
    lines.append(f'  "biases": {_rows(machine.biases, 2)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _rows(rows: Any, indent: int) -> str:
    lines = [json.dumps([_jsonable(number) for number in row.tolist()]) for row in rows]
    if len(lines) == 1:
        return f"[{lines[0]}]"
    margin = "\n" + " " * indent
    return f"[{margin}  " + f",{margin}  ".join(lines) + f"{margin}]"


def _jsonable(number: Exact | float) -> int | float | str:
    if isinstance(number, float) or (isinstance(number, int) and abs(number) <= _SAFE_INTEGER):
        return number
    return as_text(number)


class _Literal(str):
    """A JSON number, kept as it was written."""

    __slots__ = ()


def from_json(text: str) -> Machine:
    """Return the machine in the text of a file."""
    document = _parsed(text)
    if not isinstance(document, dict):
        raise InputError('a machine is a JSON object with "format", "layers", "weights", "biases"')
    if "format" in document:
        check_format(_whole(document["format"], "format"))
    for key in document.keys() - _KEYS:
        close = difflib.get_close_matches(key.lower(), _KEYS, n=1)
        hint = f'did you mean "{close[0]}"?' if close else f"the keys are {', '.join(_KEYS)}"
        raise InputError(f"unknown key {shown(key)}; {hint}")
    dtype = document.get("dtype")
    if dtype not in (None, "float32", "float64"):
        raise InputError(f'"dtype" must be "float32" or "float64", got {shown(dtype)}')
    layers = [_whole(size, "layers") for size in _field(document, "layers", list)]
    weights = {
        pair: _array(block, f'weights["{pair[0]},{pair[1]}"]', dtype)
        for pair, block in named_blocks(_field(document, "weights", dict)).items()
    }
    vectors = enumerate(_field(document, "biases", list))
    return Machine(layers, weights, [_array(b, f"biases[{k}]", dtype) for k, b in vectors])


def _parsed(text: str) -> Any:
    try:
        return json.loads(
            text,
            parse_int=_Literal,
            parse_float=_Literal,
            parse_constant=_Literal,
            object_pairs_hook=_without_repeats,
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"this is not valid JSON: {error.msg} ({place})") from None
    except RecursionError:
        raise InputError("the JSON is nested far deeper than a machine is") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = {}
    for key, value in pairs:
        if key in document:
            raise InputError(f"the key {shown(key)} is given twice")
        document[key] = value
    return document


def _field(document: dict[str, Any], key: str, kind: type) -> Any:
    if key not in document:
        raise InputError(f'the key "{key}" is missing')
    if not isinstance(document[key], kind):
        form = "a list" if kind is list else 'an object such as {"1,0": [[1]]}'
        raise InputError(f'"{key}" must be {form}, got {shown(document[key])}')
    return document[key]


def _whole(value: Any, key: str) -> Any:
    return parse_number(value, f'"{key}"') if isinstance(value, str) else value


def _array(values: Any, name: str, dtype: str | None) -> Array:
    return to_array(_numbers(values, name, dtype, depth=2), name).astype(dtype or object)


def _numbers(value: Any, place: str, dtype: str | None, depth: int) -> Any:
    if isinstance(value, list) and depth:
        return [_numbers(v, f"{place}[{i}]", dtype, depth - 1) for i, v in enumerate(value)]
    if not isinstance(value, str):
        found = (
            "a list"
            if isinstance(value, list)
            else "an object"
            if isinstance(value, dict)
            else None
        )
        raise InputError(f"{place} must be a number, got {found or json.dumps(value)}")
    return parse_number(value, place) if dtype is None else _rounded(value, place, dtype)


def _rounded(text: str, place: str, dtype: str) -> float:
    """Return the number of type `dtype` that is nearest to `text`."""
    try:
        double = float(text if isinstance(text, _Literal) else parse_number(text, place))
    except OverflowError:
        double = np.inf
    with np.errstate(over="ignore"):
        result = double if dtype == "float64" else float(np.float32(double))
    if not np.isfinite(result):
        raise InputError(f"{place}: {shown(str(text))} is not a finite {dtype}")
    if result != double:
        # Rounding twice goes wrong only if the double fell halfway between two singles.
        other, exact = 2 * double - result, parse_number(text, place)
        is_single = abs(other) < 2.0**128 and float(np.float32(other)) == other
        if is_single and abs(exact - Fraction(other)) < abs(exact - Fraction(result)):
            return other
    return result
