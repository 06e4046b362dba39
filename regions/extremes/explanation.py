"""Why a count is below the bound for its architecture."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from softdeep.files import Array, InputError, shown
from softdeep.regions import counting
from softdeep.regions.counting import Chart, Pieces, Points, Problem, RegionCount
from softdeep.regions.display import Tabulated
from softdeep.regions.extremes.bounds import printed_bound, upper_bound
from softdeep.regions.extremes.graph import MAX_GRAPH_UNITS
from softdeep.regions.machines import Architecture, Machine, Quadratic

# Up to these sizes, every state and every region is looked at.
_MAX_ENUMERATED_UNITS = 18
_MAX_LISTED_REGIONS = 5_000
_NAMED = 8
_MEANINGS = {
    "sdbm": "one region for each hidden state",
    "rbm": "hyperplanes in general position",
    "dbm": "one region for each state of layer 1",
}


@dataclass(frozen=True)
class Reason:
    """One cause, with the hidden units that it concerns, each as (layer, index).

    `kind` is ``"constant"``, ``"unconnected"``, ``"parallel"``, ``"rank"``, ``"merged"`` or
    ``"outdone"``.
    """

    kind: str
    text: str
    units: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Explanation(Tabulated):
    """A bound for the machine's kind and sizes, where it comes from, and why it is not reached.

    Each reason is a fact about the machine that can cost regions. They overlap, and the bound need
    not be attainable.
    """

    bound: int
    source: str
    reasons: tuple[Reason, ...]


def explain_count(count: RegionCount) -> Explanation:
    """Say why an exact `count` is below the bound for its machine's kind and layer sizes.

    Parameters
    ----------
    count
        An exact result of `count_regions`.

    Returns
    -------
    Explanation
        The bound, its source, and each reason.

    Examples
    --------
    >>> from softdeep.regions import count_regions, rbm
    >>> explanation = explain_count(count_regions(rbm([[1, 0], [2, 0], [0, 1]], None, [0, 1, 0])))
    >>> explanation.bound, explanation.reasons[0].text
    (7, 'units (1, 0) and (1, 1) have parallel visible weights')
    """
    if not isinstance(count, RegionCount):
        raise InputError(f"expected the result of count_regions, got {shown(count)}")
    machine, chart = count.machine, Chart.of(count.domain, count.machine.n_visible)
    bound, source = min(_bounds(count, chart.dimension), key=lambda entry: entry[0])
    if count.value == bound:
        return Explanation(bound, source, ())
    problem = chart.problem(Quadratic.of(machine).in_integers()[0])
    axes = counting.pivot_columns(problem.slopes)
    reasons = [*_of_units(count, problem)]
    if len(axes) < min(int(problem.sloped.sum()), problem.dimension):
        text = f"the visible weights have rank {len(axes)}, in {problem.dimension} dimensions"
        reasons.append(Reason("rank", text))
    reasons += _of_states(count.value, problem, axes)
    return Explanation(bound, source, tuple(reasons))


def _bounds(count: RegionCount, dimension: int) -> Iterator[tuple[int, str]]:
    machine, kind = count.machine, count.machine.architecture.kind
    n = machine.n_hidden
    for stock in ("sdbm", kind):
        printed = printed_bound(stock, (dimension, *machine.layers[1:]))
        yield int(printed), f"{printed.source}: {_MEANINGS[stock]}"
    for k, size in enumerate(machine.layers[1:], start=1):
        yield (
            counting.most_chambers(size, dimension) << (n - size),
            f"Theorem 5 for layer {k}, given the rest",
        )
    if kind != "rbm" and sum(machine.layers) <= MAX_GRAPH_UNITS:
        best = upper_bound(Architecture(machine.layers, kind))
        yield int(best), f"the {best.source}"
    if counting.is_finite(count.domain):
        size = len(count.domain.rows) if isinstance(count.domain, Points) else 1 << dimension
        yield size, "one region for each point"


def _of_units(count: RegionCount, problem: Problem) -> Iterator[Reason]:
    machine, constant = count.machine, _constant_units(count, problem)
    yield from _about(
        machine, "constant", np.flatnonzero(constant), "the same value in every region"
    )
    # In a DBM, the bound already allows for the layers that cannot see the visible one.
    expected = machine.layers[1] if machine.architecture.kind == "dbm" else machine.n_hidden
    blind = np.flatnonzero((~problem.sloped & ~constant)[:expected])
    yield from _about(machine, "unconnected", blind, "no visible weight along the domain")
    groups: dict[tuple[int, ...], list[int]] = {}
    rows = np.column_stack([problem.slopes, problem.bias])
    for unit in np.flatnonzero(problem.sloped).tolist():
        # On a line all weights are parallel, and only a shared threshold costs anything.
        row = np.append(rows[unit, :-1], rows[unit, -1] * (problem.dimension == 1))
        groups.setdefault(tuple(counting.distinct_hyperplanes(row[None])[0]), []).append(unit)
    for units in groups.values():
        uncoupled = (problem.score.places[units] < 0).all()
        if len(units) > 1 and uncoupled and len(counting.distinct_hyperplanes(rows[units])) == 1:
            yield from _about(machine, "parallel", units, "the same hyperplane")
        elif len(units) > 1 and problem.dimension > 1:
            yield from _about(machine, "parallel", units, "parallel visible weights")


def _constant_units(count: RegionCount, problem: Problem) -> Array:
    is_quick = counting.is_finite(count.domain) or problem.n_units <= 64
    if is_quick and 0 < count.value <= _MAX_LISTED_REGIONS:
        states = np.array([region.state for region in count.regions])
        return np.asarray((states == states[0]).all(axis=0))
    # Otherwise, the units whose input keeps its sign whatever the point and the others are.
    ends = np.zeros((2, problem.dimension), dtype=object)
    if problem.bounds:
        ends = np.array(problem.bounds, object).T
    terms, links = problem.slopes * ends[:, None, :], problem.score.couplings
    least, most = problem.bias + terms.min(axis=0).sum(1), problem.bias + terms.max(axis=0).sum(1)
    least[problem.score.coupled] += np.minimum(links, 0).sum(axis=1)
    most[problem.score.coupled] += np.maximum(links, 0).sum(axis=1)
    return np.asarray(((least > 0) | (most <= 0)) & (bool(problem.bounds) | ~problem.sloped))


def _about(machine: Machine, kind: str, units: Iterable[int], what: str) -> Iterator[Reason]:
    places = [(k, i) for k, size in enumerate(machine.layers) if k for i in range(size)]
    named = tuple(places[unit] for unit in units)
    words = [str(place) for place in named[:_NAMED]]
    words += [f"{len(named) - _NAMED} more"] * (len(named) > _NAMED)
    if len(named) == 1:
        yield Reason(kind, f"unit {words[0]} has {what}", named)
    elif named:
        yield Reason(kind, f"units {', '.join(words[:-1])} and {words[-1]} have {what}", named)


def _of_states(count: int, problem: Problem, axes: Array) -> Iterator[Reason]:
    n, outdone = problem.n_units, "nowhere alone lowest in the domain"
    if n > _MAX_ENUMERATED_UNITS:
        yield Reason(
            "outdone", f"the other states, too many to sort, share a slope or are {outdone}"
        )
        return
    rows = Pieces.of_every_state(problem.select(np.arange(n), axes)).exact(np.arange(1 << n))
    n_pieces, n_slopes = (len(set(map(tuple, part.tolist()))) for part in (rows, rows[:, :-1]))
    if n_slopes < 1 << n:
        sizes = f"states: {1 << n:,}, distinct pieces: {n_pieces:,}, distinct slopes: {n_slopes:,}"
        yield Reason("merged", f"states with equal slopes share one region at most ({sizes})")
    if count < n_slopes:
        yield Reason("outdone", f"slopes that are {outdone}: {n_slopes - count:,} of {n_slopes:,}")
