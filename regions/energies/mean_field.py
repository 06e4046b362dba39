"""Mean field by coordinate updates, none of which can raise the objective."""

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.energies.enumeration import Part

_MAX_SWEEPS = 1000
# Stopping early costs only tightness: every product distribution bounds F from above.
_SETTLED = 1e-10


def mean_field_gain(part: Part, fields: Array, minimisers: Array, starts: Array) -> Array:
    """Return the most that a product distribution on `part` was found to gain over F̂, a row.

    The variables are each unit's chance of differing from the minimiser. They start at zero, and
    at each row of `starts`.
    """
    from scipy.special import entr, expit  # Slow to import, and needed only here.

    among, across = part.among_listed, part.to_summed
    listed, summed = minimisers[:, part.listed], minimisers[:, part.summed]
    listed_inputs = fields[:, part.listed] + listed @ among + summed @ across.T
    summed_inputs = fields[:, part.summed] + listed @ across
    listed_signs, summed_signs = 1.0 - 2.0 * listed, 1.0 - 2.0 * summed

    first = np.vstack([np.zeros(len(part.listed)), starts[:, part.listed]])
    shifts = first[:, None, :] * listed_signs
    for _ in range(_MAX_SWEEPS):
        # The summed units are mutually unconnected, so they can move at once.
        summed_shifts = summed_signs * expit(summed_signs * (summed_inputs + shifts @ across))
        inputs = listed_inputs + summed_shifts @ across.T
        before = shifts.copy()
        for i, sign in enumerate(listed_signs.T):
            shifts[..., i] = sign * expit(sign * (inputs[..., i] + shifts @ among[i]))
        if abs(shifts - before).max(initial=0) < _SETTLED:
            break

    gain = (shifts * (inputs + shifts @ among / 2)).sum(axis=-1)
    gain += (summed_shifts * summed_inputs).sum(axis=-1)
    for chances in (abs(shifts), abs(summed_shifts)):
        gain += (entr(chances) + entr(1 - chances)).sum(axis=-1)
    # The minimiser itself is a product distribution, and gains nothing.
    best: Array = gain.max(axis=0, initial=0)
    return best
