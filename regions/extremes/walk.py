"""A random walk over the sets of states that can win together, and the way back to integers."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from softdeep.files import Array, approximately
from softdeep.regions.counting import RegionCount
from softdeep.regions.extremes.fitting import Draft, Scores, fit
from softdeep.regions.machines import Machine

# A walk that has not beaten its own best for so many steps starts afresh.
_PATIENCE = 250
# Random weights hardly ever lead to so many regions.
_FAR_FROM_RANDOM = 80
_CHANCE_TO_DESCEND = 0.35
_MAX_DESCENT = 2
_FITTED = 0.9
# Rounding to this many significant bits changes no float.
_ALL_BITS = 53


def walk(scores: Scores, start: Draft | None, random: np.random.Generator) -> Iterator[Draft]:
    """Yield the draft after each step, for ever. A small `start` takes turns with random ones."""
    for turn in count():
        is_random = turn % 2 and start is not None and len(start) < _FAR_FROM_RANDOM
        draft = _random_draft(scores, random) if is_random or start is None else start
        best, idle, batch = len(draft), 0, 1
        while idle < _PATIENCE:
            tried, fitted = _add_states(scores, draft, batch, random)
            # While there is plenty of room, several states are added at once.
            batch = batch + 1 if len(tried) >= len(draft) + batch else max(1, batch // 2)
            if len(tried) >= len(draft) or (fitted and len(tried) >= max(1, best - _MAX_DESCENT)):
                draft = tried
            best, idle = max(best, len(draft)), 0 if len(draft) > best else idle + 1
            yield draft


def _random_draft(scores: Scores, random: np.random.Generator) -> Draft:
    parameters = random.normal(0, 4, size=scores.features.shape[1:])
    spread = 3 / random.uniform(0.05, 1, (200, 1))
    points = random.normal(size=(200, scores.graph.n_visible)) * spread
    for _ in range(3):
        best = scores.states[scores.at(parameters, points).argmax(axis=1)]
        scores = scores.near(Draft(parameters, best, points))
    return scores.winners(parameters, points)


def _add_states(
    scores: Scores, draft: Draft, batch: int, random: np.random.Generator
) -> tuple[Draft, bool]:
    """Try to make some losers win too, at the cost of up to two states that stand in their way."""
    scores = scores.near(draft)
    tried, n_new = _with_near_misses(scores, draft, batch, random)
    scores, tried, short = fit(scores, tried)
    for _ in range(2):
        if short.max() < _FITTED or len(tried) == n_new:
            break
        if len(tried) <= len(draft) and random.random() > _CHANCE_TO_DESCEND:
            break
        blame = np.square(short[n_new:]).sum(axis=1) + 1e-12
        dropped = n_new + random.choice(len(blame), p=blame / blame.sum())
        scores, tried, short = fit(scores, tried.keep(np.arange(len(tried)) != dropped))
    found = scores.winners(tried.parameters, _with_probes(tried.points, random))
    return found, bool(short.max() < _FITTED)


def _with_near_misses(
    scores: Scores, draft: Draft, batch: int, random: np.random.Generator
) -> tuple[Draft, int]:
    """Put losers in front of the draft's states, the closer to winning the likelier."""
    points = _with_probes(draft.points, random)
    gaps = scores.at(draft.parameters, points)
    gaps = gaps.max(axis=1, keepdims=True) - gaps
    losers = np.argsort(gaps.min(axis=0), kind="stable")
    losers = losers[~np.isin(scores.states[losers], draft.states)]
    if not len(losers):
        return draft, 0
    reach = max(3, min(len(losers) / 4, len(draft)))
    new = losers[np.minimum(random.exponential(reach, batch).astype(int), len(losers) - 1)]
    families, first = np.unique(scores.families(scores.states[new]), return_index=True)
    new, kept = new[first], draft.keep(~np.isin(scores.families(draft.states), families))
    places = np.vstack([points[gaps[:, new].argmin(axis=0)], kept.points])
    return Draft(draft.parameters, np.append(scores.states[new], kept.states), places), len(new)


def _with_probes(points: Array, random: np.random.Generator) -> Array:
    """Return the points, and more on and around the lines through pairs of them."""
    size = max(100, len(points))
    first, second = points[random.integers(len(points), size=(2, size))]
    probes = first + random.uniform(-0.5, 1.5, (size, 1)) * (second - first)
    jitter = random.normal(size=probes.shape) * 0.05 * (points.std(axis=0) + 1e-6)
    return np.vstack([points, probes + jitter])


def to_draft(scores: Scores, counted: RegionCount) -> Draft | None:
    """Return a counted machine's regions as a draft, or None if floats cannot hold them."""
    weights, biases = scores.graph.arrays(counted.machine)
    parameters = approximately(np.append(weights[scores.links], biases[scores.graph.n_visible :]))
    points = approximately(np.array([region.witness for region in counted.regions], dtype=object))
    if not (abs(np.append(parameters, points)) < 1e50).all():
        return None
    states = np.array([region.state for region in counted.regions]) @ scores.worths
    scores = scores.near(Draft(parameters, states, points))
    ranked = np.sort(scores.at(parameters, points), axis=1)
    leads = ranked[:, -1] - ranked[:, -2]
    leads = leads[leads > 1e-13 * abs(ranked[:, -1]) + 1e-50]
    draft = scores.winners(parameters / leads.min(), points) if len(leads) > 1 else None
    return _shrunk(scores, _centred(scores, draft)) if draft and len(draft) > 1 else None


def to_machine(scores: Scores, draft: Draft) -> Machine:
    """Return a machine in small integers in which the draft's states still win, by float tests."""
    draft = _shrunk(scores, _centred(scores, draft))
    scores, n = scores.near(draft), len(scores.axes)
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
    graph, n_links = scores.graph, len(scores.links[0])
    weights = np.zeros(graph.linked.shape, object)
    weights[scores.links] = integers[:n_links]
    return graph.machine(weights, np.append(np.zeros(graph.n_visible, object), integers[n_links:]))


def _centred(scores: Scores, draft: Draft) -> Draft:
    """Move the origin of v among the points, and give each coordinate the same spread."""
    centre, spread = np.median(draft.points, axis=0), draft.points.std(axis=0) + 1e-9
    parameters, n, graph = draft.parameters.copy(), len(scores.axes), scores.graph
    units = scores.links[0][:n] - graph.n_visible
    np.add.at(parameters[-graph.n_hidden :], units, parameters[:n] * centre[scores.axes])
    parameters[:n] *= spread[scores.axes]
    return Draft(parameters, draft.states, (draft.points - centre) / spread)


def _shrunk(scores: Scores, draft: Draft) -> Draft:
    """Scale the parameters down and refit, while that works. It evens out the margins."""
    for factor in (1, *[0.7] * 80):
        smaller = Draft(draft.parameters * factor, draft.states, draft.points)
        _, tried, short = fit(scores.near(smaller), smaller)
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
    points, rows = draft.points, np.arange(len(draft))
    for _ in range(8):
        table, columns = scores.at(draft.parameters, points), scores.columns(draft.states)
        own, slopes = table[rows, columns], scores.slopes(draft.parameters)
        table[rows, columns] = -np.inf
        rivals, behind = table.argmax(axis=1), table.max(axis=1) - own + 1e-6
        if (behind < 0).all():
            settled, n_scored = Draft(draft.parameters, draft.states, points), len(scores.states)
            scores = scores.near(settled, keep=True)
            if len(scores.states) == n_scored:
                return settled
            continue
        # A point that has lost steps a little past the boundary with the state that beat it.
        uphill = slopes[columns] - slopes[rivals]
        lengths = 1.3 * np.maximum(behind, 0) / (np.square(uphill).sum(axis=1) + 1e-12)
        points = points + lengths[:, None] * uphill
    return None
