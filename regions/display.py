"""Machines and results in short forms for people: plain text, and escaped HTML for notebooks."""

import dataclasses
from collections.abc import Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context
from fractions import Fraction
from html import escape
from typing import Any

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.counting.domains import Domain
from softdeep.regions.counting.results import RegionCount
from softdeep.regions.machines.layers import layer_slices
from softdeep.regions.machines.machine import Machine
from softdeep.regions.scalars import Exact, format_number

KIND_NAMES = {"rbm": "RBM", "dbm": "DBM", "sdbm": "sDBM"}

_MINUS = "\N{MINUS SIGN}"
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNITS_SHOWN = 20
_ROWS_SHOWN = 10
# Even the first region of a larger count may need a long search.
_LISTED_UP_TO = 2_000


def number_text(value: Exact | float, *, digits: int = 4) -> str:
    """Return a number exactly if that is short, and otherwise rounded to `digits` figures.

    Examples
    --------
    >>> [number_text(x) for x in (Fraction(-7, 3), Fraction(5, 4), 2**200, 0.123456)]
    ['−7/3', '1.25', '1.607e+60', '0.1235']
    """
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.{digits}g}".replace("-", _MINUS)
    rounding = Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX)
    text = _short_form(value, digits) or f"{rounding.divide(value.numerator, value.denominator):g}"
    return text.replace("-", _MINUS)


def _short_form(value: Exact, digits: int = 4) -> str | None:
    top, bottom = value.numerator, value.denominator
    if abs(top) < 10 ** (digits + 2) and 10**digits % bottom == 0:
        return f"{top / bottom:.{digits}f}".rstrip("0").rstrip(".")
    return f"{top}/{bottom}" if max(abs(top), bottom) < 10**digits else None


def count_text(count: int) -> str:
    """Return a count in full up to 18 digits, and past that as a power of two or marked rounded."""
    if count >= 10**18 and count.bit_count() == 1:
        return f"2{str(count.bit_length() - 1).translate(_SUPERSCRIPTS)}"
    return f"{count:,}" if count < 10**18 else f"about {number_text(count)}"


def state_text(state: Iterable[int], layers: Sequence[int]) -> str:
    """Return a hidden state's bits, with a space between layers unless each has one unit."""
    bits = "".join(map(str, state))
    gap = " " * (max(layers[1:], default=1) > 1)
    return gap.join(bits[span] for span in layer_slices(layers[1:]))


def unit_name(layer: int, index: int) -> str:
    """Return a name such as v₁ or h²₃, in which units are numbered from 1 as in the paper."""
    letter = f"h{str(layer).translate(_SUPERSCRIPTS)}" if layer else "v"
    return letter + str(index + 1).translate(_SUBSCRIPTS)


def piece_text(slope: Sequence[Exact], intercept: Exact, names: Sequence[str]) -> str:
    """Return an affine piece as a formula, which begins with ≈ if a number in it is rounded.

    Examples
    --------
    >>> piece_text([-1, 0, Fraction(1, 3)], -2, "xyz")
    '−x + 1/3 z − 2'
    """
    terms = []
    for value, name in zip([*slope, intercept], [*names, ""], strict=True):
        if value:
            size = "" if value in (1, -1) and name else number_text(max(value, -value))
            terms.append(f"{_MINUS if value < 0 else '+'} {f'{size} {name}'.strip()}")
    text = " ".join(terms) or "+ 0"
    lead = "" if all(map(_short_form, [*slope, intercept])) else "≈ "
    return lead + _MINUS * (text[0] != "+") + text[2:]


def domain_text(domain: Domain) -> str:
    """Return a phrase such as "on the cube", to follow a number of regions."""
    name = domain if isinstance(domain, str) else type(domain).__name__.lower()
    special = {"space": "on the whole space", "box": "in the box", "points": "over the points"}
    return special.get(name, f"on the {name}")


def count_phrase(count: RegionCount) -> str:
    """Return "16 regions", or the bounds of a count that was stopped."""
    if count.exact:
        return f"{count_text(count.lower)} region{'s' * (count.lower != 1)}"
    return f"between {count_text(count.lower)} and {count_text(count.upper)} regions"


def machine_html(machine: Machine) -> str:
    """Return a table of every bias and weight or, for a large machine, of each block's range."""
    numbers = "exact" if machine.exact else str(machine.biases[0].dtype)
    title = f"{KIND_NAMES[machine.architecture.kind]} with layers {machine.layers}"
    if sum(machine.layers) > _UNITS_SHOWN:
        arrays = [(f"weights[{k}, {l}]", block) for (k, l), block in machine.weights.items()]
        arrays += [(f"biases[{k}]", vector) for k, vector in enumerate(machine.biases)]
        rows = [[name, *_summary(array)] for name, array in arrays[: 3 * _ROWS_SHOWN]]
        head = ["", "shape", "non-zero", "least", "greatest"]
        return _card(title, numbers, _table(head, rows), _rest(len(arrays) - len(rows)))
    units = [(k, i) for k, size in enumerate(machine.layers) for i in range(size)]
    lower = [(l, j) for l, j in units if l < len(machine.layers) - 1]
    rows = [
        [
            unit_name(k, i),
            number_text(machine.biases[k][i]),
            *(
                number_text(machine.weights[k, l][i, j]) if (k, l) in machine.weights else ""
                for l, j in lower
            ),
        ]
        for k, i in units
    ]
    return _card(title, numbers, _table(["", "bias", *(unit_name(*unit) for unit in lower)], rows))


def count_html(count: RegionCount) -> str:
    """Return the count, how sure it is, and the first regions of a small one."""
    machine, title = count.machine, f"{count_phrase(count)} {domain_text(count.domain)}"
    notes = ["exact" if count.exact else "not exact: stopped early, with proven bounds"]
    notes += [f"{count_text(count.weak)} if ties count"] if count.weak is not None else []
    notes += ["limited by the size of the sample"] * count.sample_limited
    notes += [f"{KIND_NAMES[machine.architecture.kind]} with layers {machine.layers}"]
    is_small = machine.n_visible <= 6 and machine.n_hidden <= 40
    if not (count.exact and 0 < count.lower <= _LISTED_UP_TO and is_small):
        return _card(title, "; ".join(notes))
    names = [unit_name(0, i) for i in range(machine.n_visible)]
    rows = [
        [
            state_text(region.state, machine.layers),
            piece_text(region.slope, region.intercept, names),
            ", ".join(map(number_text, region.witness)),
        ]
        for region in count.regions[:_ROWS_SHOWN]
    ]
    table = _table(["hidden state", "piece of F̂", "lowest at"], rows)
    return _card(title, "; ".join(notes), table, _rest(count.lower - len(rows)))


def result_html(result: Any, *properties: str) -> str:
    """Return the named `properties` and the public fields of any dataclass as a table."""
    fields = [field.name for field in dataclasses.fields(result) if field.repr]
    rows = [[name, _value_text(getattr(result, name))] for name in (*properties, *fields)]
    return _card(type(result).__name__, "", _table([], rows))


def _value_text(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return format_number(int(value)) if abs(value) < 10**60 else f"about {number_text(value)}"
    if isinstance(value, Fraction | float):
        return number_text(value, digits=8)
    if isinstance(value, tuple | list | np.ndarray):
        shown = [*map(_value_text, value[:_ROWS_SHOWN]), _rest(len(value) - _ROWS_SHOWN)]
        return ", ".join(filter(None, shown))
    return str(getattr(value, "text", value))


def _summary(array: Array) -> list[str]:
    shape, ends = " × ".join(map(str, array.shape)), (array.min(), array.max())
    return [shape, f"{np.count_nonzero(array):,}", *map(number_text, ends)]


def _rest(left_out: int) -> str:
    return f"and {left_out:,} more" if left_out > 0 else ""


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(first: str, others: Iterable[str], tag: str) -> str:
        cells = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in others)
        return f"<tr><th>{escape(first)}</th>{cells}</tr>"

    top = f"<thead>{line(head[0], head[1:], 'th')}</thead>" if head else ""
    return f"<table>{top}<tbody>{''.join(line(r[0], r[1:], 'td') for r in rows)}</tbody></table>"


def _card(title: str, note: str, table: str = "", foot: str = "") -> str:
    # These classes keep MathJax from reading a user's dollar signs as a formula.
    head = f"<b>{escape(title)}</b>" + (f" ({escape(note)})" if note else "")
    return f'<div class="tex2jax_ignore mathjax_ignore">{head}{table}{escape(foot)}</div>'
