"""Hypothesis strategies. They draw small integers, so ties are common and failures are tiny."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from softdeep.regions import Architecture, InputError, Machine
from softdeep.regions.machines.architecture import check_architecture
from softdeep.regions.scalars import whole_number

__all__ = ["architectures", "machines", "points"]


def architectures(
    kind: str = "sdbm",
    *,
    max_visible: int = 3,
    max_hidden: int = 8,
    min_depth: int = 1,
    max_depth: int = 4,
) -> st.SearchStrategy[Architecture]:
    """Draw architectures of a stock `kind`, shrinking towards few units and few layers.

    `max_hidden` limits the hidden units of all layers together, and depth counts hidden layers.
    """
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
    architecture: Architecture | st.SearchStrategy[Architecture], *, max_weight: int = 8
) -> st.SearchStrategy[Machine]:
    """Draw exact machines of an architecture, or of each one that a strategy draws.

    Every parameter is an integer of size at most `max_weight`, and shrinks towards zero.

    Examples
    --------
    >>> from hypothesis import given
    >>> from softdeep.regions import Architecture, count_regions
    >>> @given(machines(Architecture((1, 3), "rbm")))
    ... def test_three_units_cut_a_line_in_four_at_most(machine):
    ...     assert count_regions(machine).value <= 4
    >>> test_three_units_cut_a_line_in_four_at_most()
    """
    limit = whole_number(max_weight, "max_weight")
    if isinstance(architecture, st.SearchStrategy):
        return architecture.flatmap(lambda drawn: machines(drawn, max_weight=limit))
    check_architecture(architecture)
    size = architecture.n_parameters

    def build(parameters: list[int]) -> Machine:
        values = iter(parameters)
        weights = {pair: np.zeros(m.shape, object) for pair, m in architecture.masks.items()}
        for pair, mask in architecture.masks.items():
            weights[pair][mask] = [next(values) for _ in range(mask.sum())]
        biases = [[next(values) for _ in range(n)] for n in architecture.layers]
        return Machine(architecture.layers, weights, biases)

    return st.lists(st.integers(-limit, limit), min_size=size, max_size=size).map(build)


def points(n_visible: int, *, max_size: int = 4) -> st.SearchStrategy[tuple[Fraction, ...]]:
    """Draw exact visible points in halves, of size at most `max_size`, shrinking towards zero."""
    limit = 2 * whole_number(max_size, "max_size")
    halves = st.integers(-limit, limit).map(lambda n: Fraction(n, 2))
    return st.tuples(*[halves] * whole_number(n_visible, "n_visible", least=1))
