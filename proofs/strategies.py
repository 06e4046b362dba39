"""Hypothesis strategies. They draw small integers, so ties are common and failures are tiny."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from softdeep.files import Array, InputError, Numbers, shown, whole_number
from softdeep.proofs import targeting
from softdeep.regions import Architecture, Machine, ReluNetwork
from softdeep.regions.machines import check_architecture

__all__ = ["architectures", "arrangements", "machines", "networks", "points"]

_DEFAULT_WEIGHT = 8


def architectures(
    kind: str | Architecture = "sdbm",
    *,
    max_visible: int = 3,
    max_hidden: int = 8,
    min_depth: int = 1,
    max_depth: int = 4,
) -> st.SearchStrategy[Architecture]:
    """Draw architectures of a stock `kind`, shrinking towards few units and few layers.

    Parameters
    ----------
    kind
        ``"rbm"``, ``"dbm"`` or ``"sdbm"``; or an Architecture, which is then always drawn.
    max_visible, max_hidden
        The most visible units, and the most hidden units in all layers together.
    min_depth, max_depth
        The range of the number of hidden layers.

    Returns
    -------
    SearchStrategy
        Of Architectures.
    """
    if isinstance(kind, Architecture):
        return st.just(kind)
    Architecture((1, 1), kind)  # Refuses an unknown kind now, and not at the first draw.
    whole_number(max_visible, "max_visible", least=1)
    whole_number(min_depth, "min_depth", least=1)
    whole_number(max_hidden, "max_hidden", least=min_depth)
    whole_number(max_depth, "max_depth", least=min_depth)
    if kind == "rbm" and min_depth > 1:
        raise InputError(f"an RBM has one hidden layer, got min_depth={min_depth}")

    @st.composite
    def drawn(draw: st.DrawFn) -> Architecture:
        depth = 1 if kind == "rbm" else draw(st.integers(min_depth, min(max_depth, max_hidden)))
        layers = [draw(st.integers(1, max_visible))]
        for later in range(depth - 1, -1, -1):
            layers.append(draw(st.integers(1, max_hidden - sum(layers[1:]) - later)))
        return Architecture(layers, kind)

    return drawn()


def machines(
    architecture: Architecture | str | st.SearchStrategy[Architecture] = "sdbm",
    *,
    max_weight: int | None = None,
) -> st.SearchStrategy[Machine]:
    """Draw exact machines of an architecture, of a stock kind, or of what a strategy draws.

    Every parameter is an integer of size at most `max_weight`, and shrinks towards zero. By
    default the limit is 8, and does not apply to the machines with many regions that `falsify`
    tries when it has a score.

    Parameters
    ----------
    architecture
        An Architecture, a stock kind, or a strategy for architectures.
    max_weight
        The largest size of a parameter.

    Returns
    -------
    SearchStrategy
        Of Machines.

    Examples
    --------
    >>> from hypothesis import given
    >>> from softdeep.regions import Architecture, count_regions
    >>> @given(machines(Architecture((1, 3), "rbm")))
    ... def test_three_units_cut_a_line_in_four_at_most(machine):
    ...     assert count_regions(machine).value <= 4
    >>> test_three_units_cut_a_line_in_four_at_most()
    """
    limit = None if max_weight is None else whole_number(max_weight, "max_weight")
    if isinstance(architecture, str):
        architecture = architectures(architecture)
    if isinstance(architecture, st.SearchStrategy):
        return architecture.flatmap(lambda drawn: _machines(drawn, limit, is_fixed=False))
    check_architecture(architecture)
    return _machines(architecture, limit, is_fixed=True)


@st.composite
def _machines(draw: st.DrawFn, shape: Architecture, limit: int | None, is_fixed: bool) -> Machine:
    check_architecture(shape)
    guide = targeting.current.get()
    if guide and guide.forced:
        assume(guide.forced[0] == shape)
        values = draw(st.sampled_from(guide.forced[1]))
    elif guide and (start := draw(_starts(shape, limit, is_fixed))):
        steps = draw(st.just([0] * len(start)) | _integers(len(start), 2))
        values = tuple(x + step for x, step in zip(start, steps, strict=True))
    else:
        size = _DEFAULT_WEIGHT if limit is None else limit
        return targeting.to_machine(shape, tuple(draw(_integers(shape.n_parameters, size))))
    assume(limit is None or max(map(abs, values)) <= limit)
    guide.drawn = shape, values
    return targeting.to_machine(shape, values)


def _starts(
    shape: Architecture, limit: int | None, is_fixed: bool
) -> st.SearchStrategy[targeting.Parameters | None]:
    starts = targeting.starts(shape, may_search=is_fixed)
    return st.sampled_from(
        [None, *(s for s in starts if limit is None or max(map(abs, s)) <= limit)]
    )


def _integers(size: int, limit: int) -> st.SearchStrategy[list[int]]:
    return st.lists(st.integers(-limit, limit), min_size=size, max_size=size)


def networks(
    layers: Iterable[int] | None = None,
    *,
    skips: bool = False,
    negative_slope: Numbers = 0,
    max_inputs: int = 3,
    max_hidden: int = 8,
    max_outputs: int = 1,
    max_weight: int = _DEFAULT_WEIGHT,
) -> st.SearchStrategy[ReluNetwork]:
    """Draw exact ReLU networks, shrinking towards few units, few layers and zero weights.

    Parameters
    ----------
    layers
        The size of each layer, from the input to the output. By default they are drawn too.
    skips, negative_slope
        As in `regions.random_network`.
    max_inputs, max_hidden, max_outputs
        Without `layers`, the most inputs, hidden units in all layers together, and outputs.
    max_weight
        The largest size of a parameter, which is an integer.

    Returns
    -------
    SearchStrategy
        Of ReluNetworks.

    Examples
    --------
    >>> from softdeep.proofs import falsify
    >>> from softdeep.regions import count_regions
    >>> def as_if_shallow(net):
    ...     return count_regions(net).value <= net.n_hidden + 1
    >>> falsify(as_if_shallow, networks((1, 2, 2, 1))).refuted
    True
    """
    size = whole_number(max_weight, "max_weight")
    empty = ReluNetwork((1, 1) if layers is None else layers, negative_slope=negative_slope)
    below = architectures(
        max_visible=whole_number(max_inputs, "max_inputs", least=1), max_hidden=max_hidden
    )
    outputs = st.integers(1, whole_number(max_outputs, "max_outputs", least=1))

    @st.composite
    def drawn(draw: st.DrawFn) -> ReluNetwork:
        sizes = (*draw(below).layers, draw(outputs)) if layers is None else empty.layers
        shape = Architecture(sizes, "sdbm" if skips else "dbm")
        held = targeting.to_machine(shape, tuple(draw(_integers(shape.n_parameters, size))))
        return ReluNetwork(sizes, held.weights, held.biases[1:], negative_slope)

    return drawn()


def arrangements(
    dimension: int | None = None, *, max_hyperplanes: int = 8, max_weight: int = 4
) -> st.SearchStrategy[tuple[Array, Array]]:
    """Draw ``(normals, offsets)`` for `count_chambers`, shrinking towards few and small integers.

    No normal is zero, but hyperplanes may repeat.

    Parameters
    ----------
    dimension
        By default 1, 2 or 3.
    max_hyperplanes, max_weight
        The most rows, and the largest size of an entry.

    Returns
    -------
    SearchStrategy
        Of pairs of integer arrays.

    Examples
    --------
    >>> from softdeep.proofs import falsify
    >>> from softdeep.regions import count_chambers
    >>> found = falsify(lambda a, c: count_chambers(a, c).value > len(a), arrangements(2))
    >>> normals, offsets = found.counterexample  # One line, twice.
    >>> len(normals), count_chambers(normals, offsets).value
    (2, 2)
    """
    limit = whole_number(max_weight, "max_weight", least=1)
    most = whole_number(max_hyperplanes, "max_hyperplanes", least=1)

    def of(d: int) -> st.SearchStrategy[tuple[Array, Array]]:
        rows = _integers(d + 1, limit).filter(lambda row: any(row[:-1]))
        tables = st.lists(rows, min_size=1, max_size=most).map(np.array)
        return tables.map(lambda table: (table[:, :-1], table[:, -1]))

    if dimension is None:
        return st.integers(1, 3).flatmap(of)
    return of(whole_number(dimension, "dimension", least=1))


def points(
    n_visible: int, *, domain: str = "space", max_size: int = 4
) -> st.SearchStrategy[tuple[Fraction, ...]]:
    """Draw exact visible points, shrinking towards zero.

    On ``"space"`` they are in halves, of size at most `max_size`. In the ``"box"`` they are in
    eighths, and on the ``"cube"`` they are 0 or 1.

    Parameters
    ----------
    n_visible
        The number of coordinates.
    domain, max_size
        Where the points lie, and how far out on ``"space"``.

    Returns
    -------
    SearchStrategy
        Of tuples of Fractions.
    """
    limit = 2 * whole_number(max_size, "max_size")
    grids = {"space": (-limit, limit, 2), "box": (0, 8, 8), "cube": (0, 1, 1)}
    if not isinstance(domain, str) or domain not in grids:
        raise InputError(f"domain must be 'space', 'box' or 'cube', got {shown(domain)}")
    low, high, parts = grids[domain]
    coordinates = st.integers(low, high).map(lambda n: Fraction(n, parts))
    return st.tuples(*[coordinates] * whole_number(n_visible, "n_visible", least=1))
