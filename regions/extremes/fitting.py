"""Move weights and points until each chosen state wins at its own point, by a margin.

This works in floats and only proposes: whatever it finds is rounded and counted exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softdeep.files import Array
from softdeep.regions.arrays import binary_states
from softdeep.regions.extremes.bounds import LinkGraph

_MAX_ITERATIONS = 100
# Of more shortfalls than this, only the largest steer a step.
_MAX_ROWS = 3000
_STEP_LENGTHS = (1.5, 1, 0.5, 0.2, 0.05, 0.01)


@dataclass(frozen=True)
class Draft:
    """Parameters, and states (by number) that are each meant to win at a point."""

    parameters: Array
    states: Array
    points: Array

    def __len__(self) -> int:
        return len(self.states)

    def keep(self, chosen: Array) -> "Draft":
        """Return the draft with only some of its states."""
        return Draft(self.parameters, self.states[chosen], self.points[chosen])


@dataclass(frozen=True)
class Scores:
    """The score −E of every hidden state, as a function of a vector of parameters and a point.

    The vector holds the visible weights, then the weights between hidden units, then their biases.
    """

    graph: LinkGraph
    is_out_of_time: Callable[[], bool] = lambda: False

    @cached_property
    def links(self) -> tuple[Array, Array]:
        """The higher and the lower unit of each weight, the visible weights first."""
        lower, higher = np.nonzero(np.triu(self.graph.linked))
        return higher, lower

    @cached_property
    def axes(self) -> Array:
        """The visible unit of each visible weight."""
        lower = self.links[1]
        return np.asarray(lower[lower < self.graph.n_visible])

    @cached_property
    def features(self) -> Array:
        """What multiplies each parameter in each state's score, with every visible unit at 1."""
        hidden = binary_states(self.graph.n_hidden).astype(float)
        x = np.hstack([np.ones((len(hidden), self.graph.n_visible)), hidden])
        return np.hstack([x[:, self.links[0]] * x[:, self.links[1]], hidden])

    @cached_property
    def families(self) -> Array:
        """A label for each state, shared by those whose slopes are equal whatever the weights."""
        sloped = self.graph.sloped[self.graph.n_visible :]
        return np.asarray(binary_states(len(sloped)) @ (sloped << np.arange(len(sloped))))

    def slopes(self, parameters: Array) -> Array:
        """Return each state's gradient in v."""
        n = len(self.axes)
        by_axis = np.eye(self.graph.n_visible)[self.axes] * parameters[:n, None]
        return np.asarray(self.features[:, :n] @ by_axis)

    def at(self, parameters: Array, points: Array) -> Array:
        """Return the scores, with a row for each point."""
        n = len(self.axes)
        return np.asarray(
            points @ self.slopes(parameters).T + self.features[:, n:] @ parameters[n:]
        )

    def shortfalls(self, draft: Draft) -> Array:
        """Return how far each chosen state is from leading each rival by 1."""
        scores, rows = self.at(draft.parameters, draft.points), np.arange(len(draft))
        scores -= scores[rows, draft.states, None] - 1
        scores[rows, draft.states] = 0
        return np.maximum(scores, 0, out=scores)

    def winners(self, parameters: Array, points: Array) -> Draft:
        """Return the states that win at some of the points, each with its clearest."""
        scores, rows = self.at(parameters, points), np.arange(len(points))
        states = scores.argmax(axis=1)
        leads = scores[rows, states]
        noise = 1e-11 * abs(leads) + 1e-6
        scores[rows, states] = -np.inf
        leads -= scores.max(axis=1)
        order = np.argsort(-leads, kind="stable")
        order = order[leads[order] > noise[order]]
        _, first = np.unique(states[order], return_index=True)
        return Draft(parameters, states, points).keep(order[first])


def fit(scores: Scores, draft: Draft) -> tuple[Draft, Array]:
    """Return an improved draft and its shortfalls, by Levenberg and Marquardt's method.

    A fixed margin keeps the regions from collapsing, which would make every state a near miss.
    """
    short, damping = scores.shortfalls(draft), 1e-3
    losses: list[float] = []
    while short.max() >= 0.5 and len(losses) < _MAX_ITERATIONS and not scores.is_out_of_time():
        losses.append(float(np.vdot(short, short)))
        if len(losses) > 8 and losses[-1] > 0.93 * losses[-6]:
            break
        try:
            change, moves = _step(scores, draft, short, damping)
        except np.linalg.LinAlgError:
            break
        for length in _STEP_LENGTHS:
            tried = Draft(
                draft.parameters + length * change, draft.states, draft.points + length * moves
            )
            tried_short = scores.shortfalls(tried)
            if np.vdot(tried_short, tried_short) < losses[-1]:
                draft, short = tried, tried_short
                damping = max(damping * (0.3 if length >= 1 else 3), 1e-8)
                break
        else:
            damping *= 30
    return draft, short


def _step(scores: Scores, draft: Draft, short: Array, damping: float) -> tuple[Array, Array]:
    """Solve the damped normal equations. A point meets only its own rows, and is eliminated."""
    owners, rivals = np.nonzero(short)
    if len(owners) > _MAX_ROWS:
        worst = np.sort(np.argpartition(short[owners, rivals], -_MAX_ROWS)[-_MAX_ROWS:])
        owners, rivals = owners[worst], rivals[worst]
    targets, slopes, n = short[owners, rivals], scores.slopes(draft.parameters), len(scores.axes)
    by_parameter = scores.features[draft.states[owners]] - scores.features[rivals]
    by_parameter[:, :n] *= draft.points[owners][:, scores.axes]
    by_point = slopes[draft.states[owners]] - slopes[rivals]
    # Scaling v up and the visible weights down changes nothing, so the damping must not see it.
    scales = np.ones(len(draft.parameters))
    scales[:n] = (draft.points.var(axis=0) + 1e-9)[scores.axes]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    columns = np.column_stack([by_point, by_parameter, targets])
    sums = np.add.reduceat(by_point[:, :, None] * columns[:, None, :], starts)
    d = slopes.shape[1]
    own, mixed = sums[:, :, :d] + np.diag(damping * (slopes.var(axis=0) + 1e-9)), sums[:, :, d:]
    solved = np.linalg.solve(own, mixed)
    reduced = by_parameter.T @ columns[:, d:] - np.tensordot(mixed, solved, ((0, 1), (0, 1)))[:-1]
    change = np.linalg.solve(reduced[:, :-1] + np.diag(damping * scales), reduced[:, -1])
    moves = np.zeros_like(draft.points)
    moves[owners[starts]] = solved[:, :, -1] - solved[:, :, :-1] @ change
    return change, moves
