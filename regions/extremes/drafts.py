"""From an exact machine to a draft in floats, and back to small integers."""

from collections.abc import Iterator

import numpy as np

from softdeep.regions.arrays import Array, approximately
from softdeep.regions.counting.results import RegionCount
from softdeep.regions.extremes.fitting import Draft, Scores, fit
from softdeep.regions.machines.machine import Machine

# Rounding to this many significant bits changes no float.
_ALL_BITS = 53


def to_draft(scores: Scores, count: RegionCount) -> Draft | None:
    """Return a counted machine's regions as a draft, or None if floats cannot hold them."""
    weights, biases = scores.wiring.arrays(count.machine)
    parameters = approximately(np.append(weights[scores.links], biases[scores.wiring.n_visible :]))
    points = approximately(np.array([region.witness for region in count.regions], dtype=object))
    if not (abs(np.append(parameters, points)) < 1e50).all():
        return None
    ranked = np.sort(scores.at(parameters, points), axis=1)
    lead = np.median(ranked[:, -1] - ranked[:, -2])
    draft = scores.winners(parameters / (lead if lead > 1e-50 else 1), points)
    return draft if len(draft) > 1 else None


def to_machine(scores: Scores, draft: Draft) -> Machine:
    """Return a machine in small integers in which the draft's states still win, by float tests."""
    draft = _shrunk(scores, _centred(scores, draft))
    n = len(scores.axes)
    # The visible weights can be scaled alone, since v can be scaled against them.
    for factor in _ladder(draft.parameters[:n]):
        slopes = np.round(draft.parameters[:n] * factor)
        tried = Draft(np.append(slopes, draft.parameters[n:]), draft.states, draft.points / factor)
        if (settled := _settled(scores, tried)) is not None:
            draft = settled
            break
    for factor in _ladder(draft.parameters[n:]):
        rest = np.round(draft.parameters[n:] * factor)
        tried = Draft(np.append(slopes, rest), draft.states, draft.points * factor)
        if _settled(scores, tried) is not None:
            break
    integers = np.array([int(x) for x in np.append(slopes, rest)], dtype=object)
    wiring, n_links = scores.wiring, len(scores.links[0])
    weights = np.zeros(wiring.linked.shape, object)
    weights[scores.links] = integers[:n_links]
    return wiring.machine(
        weights, np.append(np.zeros(wiring.n_visible, object), integers[n_links:])
    )


def _centred(scores: Scores, draft: Draft) -> Draft:
    """Move the origin of v among the points, and give each coordinate the same spread."""
    centre, spread = np.median(draft.points, axis=0), draft.points.std(axis=0) + 1e-9
    parameters, n, wiring = draft.parameters.copy(), len(scores.axes), scores.wiring
    units = scores.links[0][:n] - wiring.n_visible
    np.add.at(parameters[-wiring.n_hidden :], units, parameters[:n] * centre[scores.axes])
    parameters[:n] *= spread[scores.axes]
    return Draft(parameters, draft.states, (draft.points - centre) / spread)


def _shrunk(scores: Scores, draft: Draft) -> Draft:
    """Scale the parameters down and refit, while that works. It evens out the margins."""
    for factor in (1, *[0.7] * 30):
        tried, short = fit(scores, Draft(draft.parameters * factor, draft.states, draft.points))
        if short.max() >= 0.5:
            break
        draft = tried
    return _centred(scores, draft)


def _ladder(values: Array) -> Iterator[float]:
    """Yield growing factors, from one that makes the largest value 1."""
    largest = abs(values).max() or 1.0
    return (2 ** (step / 4) / largest for step in range(4 * _ALL_BITS))


def _settled(scores: Scores, draft: Draft) -> Draft | None:
    """Return the draft with points at which all its states win, or None if none are found."""
    slopes, points, rows = scores.slopes(draft.parameters), draft.points, np.arange(len(draft))
    for _ in range(8):
        table = scores.at(draft.parameters, points)
        own = table[rows, draft.states]
        table[rows, draft.states] = -np.inf
        rivals, behind = table.argmax(axis=1), table.max(axis=1) - own + 1e-6
        if (behind < 0).all():
            return Draft(draft.parameters, draft.states, points)
        # A point that has lost steps a little past the boundary with the state that beat it.
        uphill = slopes[draft.states] - slopes[rivals]
        lengths = 1.3 * np.maximum(behind, 0) / (np.square(uphill).sum(axis=1) + 1e-12)
        points = points + lengths[:, None] * uphill
    return None
