"""Big integers as short vectors of limbs, so that NumPy and the kernels can add them exactly.

The last axis holds the limbs, least first. In normal form all but the last lie in [0, 2^32), and
the last is signed and below 2^52 in size; equal numbers then have equal limbs. Up to 2^20
terms add up exactly in floats, which is more than the couplings of the 1,000 units of a search.
"""

import numpy as np

from softdeep.regions.arrays import Array

LIMB_BITS = 32
_MASK = (1 << LIMB_BITS) - 1


def limbs_needed(bound: int) -> int:
    """Return how many limbs hold any sum of terms whose sizes add up to `bound`."""
    return 1 + max(0, -((51 - bound.bit_length()) // LIMB_BITS))


def split(integers: Array, n_limbs: int) -> Array:
    """Return the limbs of Python ints, as floats, which lets BLAS add them without rounding."""
    lower = [(integers >> (LIMB_BITS * k)) & _MASK for k in range(n_limbs - 1)]
    return np.stack([*lower, integers >> (LIMB_BITS * (n_limbs - 1))], axis=-1).astype(np.float64)


def normalise(limbs: Array) -> None:
    """Bring int64 limbs to normal form, in place."""
    for k in range(limbs.shape[-1] - 1):
        limbs[..., k + 1] += limbs[..., k] >> LIMB_BITS
        limbs[..., k] &= _MASK


def join(limbs: Array) -> Array:
    """Return Python ints."""
    total = limbs[..., -1].astype(object)
    for k in range(limbs.shape[-1] - 2, -1, -1):
        total = (total << LIMB_BITS) + limbs[..., k].astype(object)
    return total


@np.errstate(over="ignore")
def rounded(limbs: Array) -> Array:
    """Return floats, with at most one rounding a limb."""
    total = limbs[..., -1].astype(np.float64)
    for k in range(limbs.shape[-1] - 2, -1, -1):
        total = total * 2.0**LIMB_BITS + limbs[..., k]
    return total
