"""Move weights and points until each chosen state wins at its own point, by a margin.

This works in floats and only proposes: whatever it finds is rounded and counted exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softdeep.files import Array
from softdeep.regions.extremes.graph import LinkGraph

# A state is numbered by its units, as the bits of an int64 with the first unit highest.
MAX_UNITS = 62
# With no more hidden units than this, every state is scored.
_FEW_UNITS = 9
_RIVALS_AT_A_POINT = 8
_MAX_ITERATIONS = 100
_MAX_REFITS = 4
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
    """The score −E of some hidden states, as a function of a vector of parameters and a point.

    The vector holds the visible weights, then the weights between hidden units, then their biases.

    Attributes
    ----------
    states
        Their numbers, in rising order. Tables of scores have a column for each.
    """

    graph: LinkGraph
    states: Array
    is_out_of_time: Callable[[], bool] = lambda: False

    @classmethod
    def of(cls, graph: LinkGraph, is_out_of_time: Callable[[], bool] = lambda: False) -> "Scores":
        """Return the scores of every state if they are few. Otherwise `near` has to add them."""
        size = 1 << graph.n_hidden if graph.n_hidden <= _FEW_UNITS else 1
        return cls(graph, np.arange(size), is_out_of_time)

    @property
    def is_complete(self) -> bool:
        """Whether every state is scored."""
        return len(self.states) == 1 << self.graph.n_hidden

    @cached_property
    def worths(self) -> Array:
        """What each hidden unit adds to the number of a state."""
        return 1 << np.arange(self.graph.n_hidden)[::-1]

    def columns(self, states: Array) -> Array:
        """Return the places of some of the states."""
        return np.searchsorted(self.states, states)

    def near(self, draft: Draft, *, keep: bool = False) -> "Scores":
        """Return the scores of the draft's states and of their closest rivals at its points.

        With `keep`, the states that are scored now stay too.
        """
        if self.is_complete:
            return self
        rivals, heights = self._neighbours(draft)
        order = np.lexsort((rivals, -heights.round(6)))
        rivals = np.take_along_axis(rivals, order, axis=1)
        rank = np.cumsum(np.diff(rivals, axis=1, prepend=-1) != 0, axis=1)
        found = np.union1d(draft.states, rivals[rank <= _RIVALS_AT_A_POINT])
        return replace(self, states=np.union1d(found, self.states) if keep else found)

    def _neighbours(self, draft: Draft) -> tuple[Array, Array]:
        """Flip each unit of each state, and then let the others respond, the keenest first.

        Return the states that are passed, and their scores at the point, with a row for each point.
        """
        d, n = self.graph.n_visible, self.graph.n_hidden
        matrix = np.zeros(self.graph.linked.shape)
        matrix[self.links] = matrix[self.links[::-1]] = draft.parameters[:-n]
        on = ((draft.states[:, None] & self.worths) > 0).astype(float)
        inputs = np.hstack([draft.points, on]) @ matrix[:, d:] + draft.parameters[-n:]
        inputs, signs = np.repeat(inputs, n, axis=0), np.repeat(1 - 2 * on, n, axis=0)
        rows, units = np.arange(len(inputs)), np.tile(np.arange(n), len(draft))
        states, heights = np.repeat(draft.states, n), np.zeros(len(inputs))
        passed = []
        while len(rows):
            states, heights, flips = states.copy(), heights.copy(), signs[rows, units]
            states[rows] ^= self.worths[units]
            heights[rows] += flips * inputs[rows, units]
            inputs[rows] += flips[:, None] * matrix[d:, d:][units]
            signs[rows, units] = 0
            passed.append((states.reshape(-1, n), heights.reshape(-1, n)))
            gains = signs[rows] * inputs[rows]
            is_keen = gains.max(axis=1) > 0
            rows, units = rows[is_keen], gains[is_keen].argmax(axis=1)
        return np.hstack([states for states, _ in passed]), np.hstack([h for _, h in passed])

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
        hidden = ((self.states[:, None] & self.worths) > 0).astype(float)
        x = np.hstack([np.ones((len(hidden), self.graph.n_visible)), hidden])
        return np.hstack([x[:, self.links[0]] * x[:, self.links[1]], hidden])

    def families(self, states: Array) -> Array:
        """Label states, alike where their slopes are equal whatever the weights."""
        return np.asarray(states & self.worths[self.graph.sloped[self.graph.n_visible :]].sum())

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
        scores = self.at(draft.parameters, draft.points)
        own = np.arange(len(draft)), self.columns(draft.states)
        scores -= scores[own][:, None] - 1
        scores[own] = 0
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
        return Draft(parameters, self.states[states], points).keep(order[first])


def fit(scores: Scores, draft: Draft) -> tuple[Scores, Draft, Array]:
    """Return an improved draft and its shortfalls, among the states that came near on the way."""
    for _ in range(_MAX_REFITS):
        draft, short = _fit_among(scores, draft)
        if scores.is_complete:
            break
        worst, scores = short.max(), scores.near(draft, keep=True)
        short = scores.shortfalls(draft)
        if worst >= 1 or short.max() <= max(worst, 0.5):
            break
    return scores, draft, short


def _fit_among(scores: Scores, draft: Draft) -> tuple[Draft, Array]:
    """Lessen the shortfalls by Levenberg and Marquardt's method.

    A fixed margin keeps the regions from collapsing, which would make every state a near miss.
    """
    # Large parameters have far to go, however small the shortfalls are.
    slack = min(1.0, 1e4 / (np.square(draft.parameters).max() + 1))
    short, damping = scores.shortfalls(draft), max(1e-3 * slack, 1e-9)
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
                damping = max(damping * (0.3 if length >= 1 else 3), max(1e-8 * slack, 1e-13))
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
    own_columns = scores.columns(draft.states)[owners]
    by_parameter = scores.features[own_columns] - scores.features[rivals]
    by_parameter[:, :n] *= draft.points[owners][:, scores.axes]
    by_point = slopes[own_columns] - slopes[rivals]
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
