"""The parameters of a sweep: what each may be, and ranges to draw one from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep.files import InputError, shown, whole_number

_LAWS = ("uniform", "log_uniform", "integers")


@dataclass(frozen=True)
class Range:
    """A law, and its two ends, which are both included."""

    law: str
    low: float
    high: float

    def draw(self, random: np.random.Generator) -> float:
        """Return one value. A real one has six digits, so that a table shows all of it."""
        if self.law == "integers":
            return int(random.integers(int(self.low), int(self.high), endpoint=True))
        if self.law == "uniform":
            value = random.uniform(self.low, self.high)
        else:
            value = math.exp(random.uniform(math.log(self.low), math.log(self.high)))
        return min(max(float(f"{value:.6g}"), self.low), self.high)


@dataclass(frozen=True)
class Parameter:
    """`check(value, name)` returns a value in its one form, or refuses it."""

    check: Callable[[Any, str], Any]
    laws: tuple[str, ...] = ()
    is_list: bool = False

    def values(self, given: Any, name: str) -> list[Any]:
        """Return the distinct values or ranges that a file gives for this parameter."""
        is_axis = isinstance(given, list) and (
            not self.is_list or any(isinstance(value, list) for value in given)
        )
        if given == []:
            raise InputError(f"{name} is an empty list")
        return list(dict.fromkeys(self._one(v, name) for v in (given if is_axis else [given])))

    def _one(self, value: Any, name: str) -> Any:
        if not isinstance(value, dict) or not self.laws:
            return self.check(value, name)
        law, ends = next(iter(value.items()), (None, None))
        if len(value) != 1 or law not in self.laws or not isinstance(ends, list) or len(ends) != 2:
            forms = " or ".join(f"{{ {law} = [LOW, HIGH] }}" for law in self.laws)
            raise InputError(f"a range of {name} is {forms}, got {shown(value)}")
        low, high = (self.check(end, name) for end in ends)
        if low > high or (law == "log_uniform" and low <= 0):
            needs = "0 < LOW ≤ HIGH, as in [1e-4, 1e-2]" if law == "log_uniform" else "LOW ≤ HIGH"
            raise InputError(f"{name}: {law} needs {needs}, got {shown(ends)}")
        return Range(str(law), low, high)


def real(most: float = 1e30, *, least: float = 0) -> Parameter:
    """Return a parameter from `least` to `most`."""

    def check(value: Any, name: str) -> float:
        if type(value) not in (int, float) or not least <= value <= most:
            raise InputError(
                f"{name} must be a number from {least:g} to {most:g}, got {shown(value)}"
            )
        return float(value)

    return Parameter(check, _LAWS[:2])


def checked_whole(value: Any, name: str, least: int) -> int:
    """Return a whole number, which TOML holds as a float if it is written as 1e6."""
    number = int(value) if type(value) is float and value.is_integer() else value
    if whole_number(number, name, least=least) >= 2**63:
        raise InputError(f"{name} must be below 2^63, got {shown(value)}")
    return int(number)


def whole(least: int) -> Parameter:
    """Return a parameter that is a whole number."""
    return Parameter(lambda value, name: checked_whole(value, name, least), _LAWS[2:])


def fixed(parameter: Parameter) -> Parameter:
    """Return the same parameter, but without ranges."""
    return Parameter(parameter.check)


def several_of(*choices: str) -> Parameter:
    """Return a parameter that is one named value or a list of them, which makes no grid."""
    one = one_of(*choices).check

    def check(value: Any, name: str) -> tuple[str, ...]:
        given = [one(each, name) for each in (value if isinstance(value, list) else [value])]
        if not given:
            raise InputError(f"{name} has an empty list")
        return tuple(choice for choice in choices if choice in given)

    return Parameter(check, is_list=True)


def one_of(*choices: str | bool) -> Parameter:
    """Return a parameter with a few named values."""

    def check(value: Any, name: str) -> Any:
        if type(value) not in (str, bool) or value not in choices:
            spelt = ", ".join(str(c).lower() if isinstance(c, bool) else f'"{c}"' for c in choices)
            raise InputError(f"{name} must be one of {spelt}, got {shown(value)}")
        return value

    return Parameter(check)


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise InputError(f"{name} must be text in quotes, got {shown(value)}")
    return value


def _sizes(value: Any, name: str) -> tuple[int, ...]:
    if not isinstance(value, list) or not value:
        raise InputError(
            f"{name} must be sizes such as [2, 4, 4], or a list of such lists, got {shown(value)}"
        )
    return tuple(checked_whole(size, f"each size in {name}", 1) for size in value)


TEXT, SIZES = Parameter(_text), Parameter(_sizes, is_list=True)
SIZE = fixed(whole(1))
FLAG, KIND = one_of(True, False), one_of("rbm", "dbm", "sdbm")
