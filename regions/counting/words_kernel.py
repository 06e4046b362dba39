"""Long integers for the kernels: rows of 64-bit words, least first, in two's complement.

All numbers in a calculation have one length, and arithmetic is modulo 2^(64 × length). The caller
chooses a length that holds every result.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from softdeep.files import Array
from softdeep.regions.counting.pieces import LIMB_BITS
from softdeep.regions.jit import vectorised

# As NumPy's scalars, because numba compiles a function again for each literal that it is given.
PLUS: Any = np.False_
MINUS: Any = np.True_
ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)

_ZERO, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)


def to_ints(numbers: Array) -> list[int]:
    """Return rows of words as Python ints."""
    return [int.from_bytes(row.astype("<u8").tobytes(), "little", signed=True) for row in numbers]


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return the low and the high word of a × b + c + d."""

    def emit(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        a, b, c, d = (builder.zext(value, wide) for value in words)
        total = builder.add(builder.add(builder.mul(a, b), c), d)
        halves = [builder.trunc(half, word) for half in (total, builder.lshr(total, wide(64)))]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(*[types.uint64] * 4), emit


@vectorised
def assign(out: Array, value: int) -> None:
    out[0] = np.uint64(value)
    for k in range(1, len(out)):
        out[k] = _ALL if value < 0 else _ZERO


@vectorised
def copy(out: Array, a: Array, negated: bool) -> None:
    mask, carry = _ALL * np.uint64(negated), np.uint64(negated)
    for k in range(len(out)):
        out[k] = (a[k] ^ mask) + carry
        carry &= np.uint64(out[k] == _ZERO)


@vectorised
def from_limbs(out: Array, limbs: Array, less: Array) -> None:
    """Write the difference of two numbers in limbs, which need not be in normal form."""
    carry = 0
    for k in range(2 * len(out)):
        carry += limbs[k] - less[k] if k < len(limbs) else 0
        half = np.uint64(carry & (1 << LIMB_BITS) - 1)
        out[k >> 1] = out[k >> 1] | half << np.uint64(LIMB_BITS) if k & 1 else half
        carry >>= LIMB_BITS


@vectorised
def sign(a: Array) -> int:
    if np.int64(a[len(a) - 1]) < 0:
        return -1
    bits = _ZERO
    for k in range(len(a)):
        bits |= a[k]
    return int(bits != _ZERO)


@vectorised
def is_less(a: Array, b: Array) -> bool:
    k = len(a) - 1
    if a[k] != b[k]:
        return bool(np.int64(a[k]) < np.int64(b[k]))
    while k > 0 and a[k] == b[k]:
        k -= 1
    return bool(a[k] < b[k])


@vectorised
def add_product(out: Array, a: Array, b: Array, subtract: bool) -> None:
    """Add a × b to `out`, or subtract it. Zero words in the size of `a` cost nothing."""
    rising = a[len(a) - 1] >> np.uint64(63)
    mask = _ALL * rising
    # To subtract is to add to the complement.
    flip = mask ^ _ALL * np.uint64(subtract)
    for i in range(len(a)):
        word = (a[i] ^ mask) + rising
        if word != _ZERO:
            rising, carry = _ZERO, _ZERO
            for j in range(np.uint64(len(a) - i)):
                k = j + np.uint64(i)
                low, carry = _multiply_add(word, b[j], out[k] ^ flip, carry)
                out[k] = low ^ flip


@vectorised
def make_odd(a: Array) -> int:
    """Divide a positive number by the largest power of 2 in it, and return the exponent."""
    bits = 0
    while not a[bits >> 6] >> np.uint64(bits & 63) & _ONE:
        bits += 64 if a[bits >> 6] == _ZERO else 1
    _shift_down(a, bits)
    return bits


@vectorised
def _shift_down(a: Array, bits: int) -> None:
    n, step, rest = len(a), bits >> 6, np.uint64(bits & 63)
    fill = _ALL * (a[n - 1] >> np.uint64(63))
    for k in range(n):
        low = a[k + step] if k + step < n else fill
        high = a[k + step + 1] if k + step + 1 < n else fill
        a[k] = low >> rest | high << _ONE << np.uint64(63) - rest


@vectorised
def divide(a: Array, odd: Array, bits: int, length: int) -> None:
    """Divide `a` by odd × 2^bits, which must go evenly and leave at most `length` words.

    The quotient is found from its low end (Jebelean's method).
    """
    _shift_down(a, bits)
    inverse = odd[0]
    for _ in range(5):
        inverse *= np.uint64(2) - odd[0] * inverse
    for i in range(length):
        word, carry = a[i] * inverse, _ZERO
        for j in range(length - i):
            low, carry = _multiply_add(word, odd[j], ~a[i + j], carry)
            a[i + j] = ~low
        a[i] = word
    for k in range(length, len(a)):
        a[k] = _ALL * (a[length - 1] >> np.uint64(63))


@vectorised
def ratio(a: Array, b: Array, exponent: int) -> float:
    """Return a / b × 2^exponent within 4 ε, or underflow, for a ≥ 0 and b > 0."""
    (top, high), (bottom, low) = _leading(a), _leading(b)
    return math.ldexp(top / bottom, 64 * (high - low) + exponent)


@vectorised
def _leading(a: Array) -> tuple[float, int]:
    k = len(a) - 1
    while k > 1 and a[k] == _ZERO:
        k -= 1
    return float(a[k]) * 2.0**64 + float(a[k - 1]), k
