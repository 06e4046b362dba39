"""Exact linear algebra and scaling, against their definitions."""

from fractions import Fraction
from itertools import combinations
from unittest import mock

import networkx as nx
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from softdeep.regions import arrays as exact
from softdeep.regions.counting import linear

# Multiples of the prime look like zeros to the quick test.
_ENTRIES = st.sampled_from([0, 0, 1, -1, 2, linear._PRIME, linear._PRIME + 1])
MATRICES = arrays(
    object, st.tuples(st.integers(1, 5), st.integers(1, 3)), elements=_ENTRIES, fill=st.nothing()
)


def rank(matrix):
    return sympy.Matrix(matrix).to_DM().rank() if matrix.size else 0


@given(MATRICES, st.booleans())
def test_pivot_columns_are_independent_and_span(matrix, is_wide):
    matrix = matrix.T if is_wide else matrix
    columns = linear.pivot_columns(matrix)
    assert len(columns) == rank(matrix[:, columns]) == rank(matrix)


@given(MATRICES)
def test_vectors_share_a_block_when_a_least_dependent_set_holds_both(vectors):
    vectors = vectors[(vectors != 0).any(axis=1)]
    assume(rank(vectors) == vectors.shape[1])
    graph, circuits = nx.empty_graph(len(vectors)), []
    for size in range(2, len(vectors) + 1):
        for rows in combinations(range(len(vectors)), size):
            if not any(c <= set(rows) for c in circuits) and rank(vectors[list(rows)]) < size:
                circuits.append(set(rows))
                nx.add_path(graph, rows)
    expected, found = nx.connected_components(graph), linear.independent_blocks(vectors)
    assert sorted(block.tolist() for block in found) == sorted(map(sorted, expected))


_FLOATS = arrays(float, array_shapes(max_dims=2), elements=st.floats(-1e300, 1e300))


@given(_FLOATS, _FLOATS, st.sampled_from([1, 3, 1000]))
def test_floats_become_the_same_numbers_in_pieces_of_any_size(first, second, at_once):
    with mock.patch.object(exact, "_ENTRIES_AT_ONCE", at_once):
        tops, bottom = exact.over_one_denominator(first, second)
    for top, floats in zip(tops, (first, second), strict=True):
        assert {type(entry) for entry in top.flat} == {int}
        assert [Fraction(n, bottom) for n in top.flat] == list(map(Fraction, floats.flat))
