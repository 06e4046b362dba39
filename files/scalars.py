"""Single numbers: reading them exactly, writing them, and checking sizes."""

import numbers
import re
import reprlib
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softdeep.files.errors import InputError, TooLargeError

Exact = int | Fraction
Seed = int | np.random.Generator | np.random.SeedSequence | None
MAX_DIGITS = 20_000
MAX_EXPONENT_DIGITS = 20_000_000
# No float's exponent stands for more.
_FLOAT_DIGITS = 400
_NUMBER = re.compile(
    r"(?P<decimal>[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE](?P<exponent>[+-]?\d+))?)"
    r"|(?P<top>[+-]?\d+)\s*/\s*(?P<bottom>\d+)",
    re.ASCII,
)
Array = NDArray[Any]
# Nested lists of Fractions are legal input, and numpy's ArrayLike does not describe them.
Numbers = Any


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))


def is_number(text: str) -> bool:
    """Return whether `text` has the form of an integer, a decimal or a fraction."""
    return len(text) > MAX_DIGITS or _match(text) is not None


def parse_number(text: str, where: str) -> Exact:
    """Return the number that `text` spells, exactly; errors begin with `where`.

    Examples
    --------
    >>> parse_number("0.1", "x"), parse_number("-14/6", "x"), parse_number("2e3", "x")
    (Fraction(1, 10), Fraction(-7, 3), 2000)
    """
    if len(text) > MAX_DIGITS:
        raise TooLargeError(f"{where}: a number may have {MAX_DIGITS:,} characters at most")
    if len(text) < 19 and text.isascii() and text.removeprefix("-").isdigit():
        return int(text)  # The common case, and far quicker.
    match = _match(text)
    if match is None:
        raise InputError(f"{where}: {shown(text)} is not a number such as 3, -0.25 or 7/3")
    # Decimal, unlike int, converts text of any length.
    if match["decimal"]:
        if not -MAX_DIGITS <= Decimal(match["exponent"] or 0) <= MAX_DIGITS:
            raise TooLargeError(f"{where}: the exponent of {shown(text)} is past ±{MAX_DIGITS:,}")
        return simplest(Fraction(Decimal(match["decimal"])))
    bottom = int(Decimal(match["bottom"]))
    if bottom == 0:
        raise InputError(f"{where}: {shown(text)} divides by zero")
    return simplest(Fraction(int(Decimal(match["top"])), bottom))


class NumberReader:
    """`parse_number` for all the numbers of one file, whose exponents share one limit.

    Seven characters can stand for 20,000 digits, so a small file could otherwise fill the memory.
    """

    def __init__(self) -> None:
        self._digits = 0

    def __call__(self, text: str, where: str) -> Exact:
        """Return the number that `text` spells; errors begin with `where`."""
        if self._digits > MAX_EXPONENT_DIGITS:
            raise TooLargeError(
                f"{where}: the exponents in a file may stand for {MAX_EXPONENT_DIGITS:,} digits "
                "in all"
            )
        value = parse_number(text, where)
        if "e" in text or "E" in text:
            bits = max(value.numerator.bit_length(), value.denominator.bit_length())
            self._digits += max(0, bits * 3 // 10 - len(text) - _FLOAT_DIGITS)
        return value


def format_number(value: Exact) -> str:
    """Return `value` as ``"12"`` or ``"-7/3"``, however many digits it has."""
    top = str(Decimal(value.numerator))
    return top if value.denominator == 1 else f"{top}/{Decimal(value.denominator)}"


def simplest(value: Fraction) -> Exact:
    """Return `value` as an int if it is one."""
    return value.numerator if value.denominator == 1 else value


def to_exact(value: object, where: str) -> Exact:
    """Return any real number as an int or a Fraction; a float means its binary value."""
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Rational):
        return simplest(Fraction(int(value.numerator), int(value.denominator)))
    if isinstance(value, str | Decimal):
        return parse_number(str(value), where)
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            raise InputError(f"{where}: {value} is not a finite number")
        return simplest(Fraction(*value.as_integer_ratio()))
    raise InputError(f"{where}: {shown(value)} is not a real number")


def whole_number(value: object, name: str, *, least: int = 0) -> int:
    """Return the argument `name` as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {shown(value)}")
    return int(value)


def generator(rng: Seed) -> np.random.Generator:
    """Return the random generator that an ``rng=`` argument stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be None, a seed of at least 0 or a Generator, got {shown(rng)}"
        ) from None


def shown(value: object) -> str:
    """Return a short, printable form of a user's value, for an error message."""
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return reprlib.repr(format_number(value)).strip("'")
    try:
        return reprlib.repr(value)
    except ValueError:  # It holds an int past Python's limit on digits.
        return f"a {type(value).__name__}"


def plain_array(values: Numbers) -> Numbers:
    """Return a PyTorch tensor or a bfloat16 array in a type of NumPy's; anything else as it is."""
    if hasattr(values, "detach"):  # It may be on a device, be sparse, or have a gradient.
        tensor = values.detach().cpu()
        tensor = tensor.to_dense() if getattr(tensor, "is_sparse", False) else tensor
        return np.asarray(tensor.float() if _is_narrow_float(tensor) else tensor)
    return np.asarray(values).astype(np.float32) if _is_narrow_float(values) else values


def _is_narrow_float(values: Numbers) -> bool:
    """Return whether the type is one that NumPy lacks, and that float32 holds exactly."""
    return bool(re.search("bfloat16|float8", str(getattr(values, "dtype", ""))))


def approximately(array: Array) -> Array:
    """Return an array rounded to float64, with NaN for numbers past the range of floats."""
    try:
        return array.astype(np.float64, copy=False)
    except OverflowError:
        return np.where(abs(array) < 2**1023, array, np.nan).astype(np.float64)
