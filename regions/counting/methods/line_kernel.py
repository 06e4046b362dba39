"""The upper envelope of many lines, in integer arithmetic of any width."""

from softdeep.files import Array
from softdeep.regions.counting.pieces import LIMB_BITS
from softdeep.regions.jit import helper, kernel

_DIGIT_BITS = LIMB_BITS // 2
_DIGIT_MASK = (1 << _DIGIT_BITS) - 1


@kernel
def extend_envelope(
    slopes: Array, intercepts: Array, order: Array, size: int, start: int, stop: int, work: Array
) -> int:
    """Add the lines ``order[start:stop]`` to the envelope ``order[:size]``; return its new size.

    `order` is sorted by slope. Of equal lines, the one with the least number is kept.
    """
    for position in range(start, stop):
        line = order[position]
        if size and _compare(slopes, line, order[size - 1]) == 0:
            higher = _compare(intercepts, line, order[size - 1])
            if higher < 0 or (higher == 0 and line > order[size - 1]):
                continue
            size -= 1
        while size > 1 and _hidden(
            slopes, intercepts, order[size - 2], order[size - 1], line, work
        ):
            size -= 1
        order[size] = line
        size += 1
    return size


@helper
def _compare(limbs: Array, first: int, second: int) -> int:
    for k in range(limbs.shape[1] - 1, -1, -1):
        if limbs[first, k] != limbs[second, k]:
            return 1 if limbs[first, k] > limbs[second, k] else -1
    return 0


@helper
def _hidden(
    slopes: Array, intercepts: Array, left: int, middle: int, right: int, work: Array
) -> bool:
    """Return whether the middle line is nowhere above both of the others."""
    total = work[2]
    for k in range(len(total)):
        total[k] = 0
    for first, second, sign in ((left, right, 1), (right, left, -1)):
        n_rise = _write_digits(intercepts, first, middle, work[0])
        n_run = _write_digits(slopes, second, middle, work[1])
        for i in range(n_rise):
            for j in range(n_run):
                total[i + j] += sign * work[0, i] * work[1, j]
    carry = 0
    for k in range(len(total)):
        carry = (total[k] + carry) >> _DIGIT_BITS
    return carry >= 0


@helper
def _write_digits(limbs: Array, first: int, second: int, digits: Array) -> int:
    """Write a difference in half limbs, whose products and their sums fit 64 bits."""
    top = 2 * limbs.shape[1]
    for k in range(limbs.shape[1]):
        value = limbs[first, k] - limbs[second, k]
        digits[2 * k], digits[2 * k + 1] = value & _DIGIT_MASK, value >> _DIGIT_BITS
    # The last limb is longer than the others.
    digits[top - 1], digits[top] = digits[top - 1] & _DIGIT_MASK, digits[top - 1] >> _DIGIT_BITS
    return int(top + 1)
