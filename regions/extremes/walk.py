"""A random walk over the sets of states that can win together."""

from collections.abc import Iterator

import numpy as np

from softdeep.regions.arrays import Array
from softdeep.regions.extremes.fitting import Draft, Scores, fit

# A walk that has not beaten its own best for so many steps starts afresh.
_PATIENCE = 250
_CHANCE_TO_DESCEND = 0.35
_MAX_DESCENT = 2
_FITTED = 0.9


def walk(scores: Scores, start: Draft | None, random: np.random.Generator) -> Iterator[Draft]:
    """Yield the draft after each step, for ever."""
    while True:
        draft, start = start or _random_draft(scores, random), None
        best, idle, batch = len(draft), 0, 1
        while idle < _PATIENCE:
            tried, fitted = _invite(scores, draft, batch, random)
            # While there is plenty of room, several states are invited at once.
            batch = batch + 1 if len(tried) >= len(draft) + batch else max(1, batch // 2)
            if len(tried) >= len(draft) or (fitted and len(tried) >= max(1, best - _MAX_DESCENT)):
                draft = tried
            best, idle = max(best, len(draft)), 0 if len(draft) > best else idle + 1
            yield draft


def _random_draft(scores: Scores, random: np.random.Generator) -> Draft:
    parameters = random.normal(0, 4, size=scores.features.shape[1:])
    spread = 3 / random.uniform(0.05, 1, (200, 1))
    return scores.winners(parameters, random.normal(size=(200, scores.wiring.n_visible)) * spread)


def _invite(
    scores: Scores, draft: Draft, batch: int, random: np.random.Generator
) -> tuple[Draft, bool]:
    """Try to make some losers win too, at the cost of up to two states that stand in their way."""
    tried, n_new = _with_near_misses(scores, draft, batch, random)
    tried, short = fit(scores, tried)
    for _ in range(2):
        if short.max() < _FITTED or len(tried) == n_new:
            break
        if len(tried) <= len(draft) and random.random() > _CHANCE_TO_DESCEND:
            break
        blame = np.square(short[n_new:]).sum(axis=1) + 1e-12
        dropped = n_new + random.choice(len(blame), p=blame / blame.sum())
        tried, short = fit(scores, tried.keep(np.arange(len(tried)) != dropped))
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
    losers = losers[~np.isin(losers, draft.states)]
    if not len(losers):
        return draft, 0
    reach = max(3, min(len(losers) / 4, len(draft)))
    new = losers[np.minimum(random.exponential(reach, batch).astype(int), len(losers) - 1)]
    new = new[np.unique(scores.families[new], return_index=True)[1]]
    kept = draft.keep(~np.isin(scores.families[draft.states], scores.families[new]))
    places = np.vstack([points[gaps[:, new].argmin(axis=0)], kept.points])
    return Draft(draft.parameters, np.append(new, kept.states), places), len(new)


def _with_probes(points: Array, random: np.random.Generator) -> Array:
    """Return the points, and more on and around the lines through pairs of them."""
    size = max(100, len(points))
    first, second = points[random.integers(len(points), size=(2, size))]
    probes = first + random.uniform(-0.5, 1.5, (size, 1)) * (second - first)
    jitter = random.normal(size=probes.shape) * 0.05 * (points.std(axis=0) + 1e-6)
    return np.vstack([points, probes + jitter])
