"""Ties that are broken just below what floats can see. These exercise the error bounds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import regions
from softdeep.regions.counting import Chart, reference
from softdeep.regions.counting.linear import Empty, dot, interior_point
from softdeep.regions.counting.methods.branch.exact_kernel import ExactWorker
from softdeep.regions.counting.methods.branch.nodes import FEASIBLE, OPEN, PRUNED, UNDECIDED
from softdeep.regions.counting.words_kernel import to_ints
from softdeep.regions.machines import Quadratic

from helpers import awkward_machines, compiled, cube, gaussian, mapped


def barely_untied(layers, seed):
    """Scale a machine full of ties past 2^53, by an odd factor so that it rounds, and nudge it."""
    random = np.random.default_rng(seed)
    factor = int(random.integers(2**50, 2**58)) | 1
    machine = regions.random_machine(regions.Architecture(layers), scale=3, integers=True, rng=seed)
    return mapped(machine, lambda x: x * factor + int(random.integers(-2, 3)))


@pytest.mark.parametrize("layers", [(1, 4, 4), (2, 4, 4), (3, 3, 3, 2), (2, 9)], ids=str)
@pytest.mark.parametrize("domain", ["space", "box"])
def test_the_kernels_never_decide_what_rounding_hides(layers, domain, tmp_path):
    for seed in range(12):
        with compiled():
            count = regions.write_certificate(barely_untied(layers, seed), tmp_path / "c", domain)
        assert regions.check_certificate(tmp_path / "c").count == count


def nearly_degenerate(kind, seed):
    """Return a (3, 3, 3) machine of ordinary floats, with ties or with ties but for rounding."""
    machine, random = gaussian((3, 3, 3), seed=seed), np.random.default_rng(seed)
    weights, biases = dict(machine.weights), list(machine.biases)
    visible = np.vstack([weights[1, 0], weights[2, 0]])
    if kind == "low rank":
        visible = random.normal(size=(6, 1 + seed % 2)) @ random.normal(size=(1 + seed % 2, 3))
    elif kind == "one block of low rank":
        visible[:4] = random.normal(size=(4, 1 + seed % 2)) @ random.normal(size=(1 + seed % 2, 3))
    elif kind == "repeated":
        visible = visible[[0, 0, 1, 2, 2, 3]] * [[1], [-1], [1], [1], [2], [1]]
    elif kind == "steps":
        return mapped(machine, lambda x: round(2 * x) * 0.1)
    elif kind == "centred":
        weights[2, 1], biases[1:] = weights[2, 1] * 1e-17, np.split(-visible @ [0.5, 0.5, 0.5], 2)
    elif kind == "tiny weight":
        visible[0, 0] = 1e-300
    else:
        weights[2, 1] = weights[2, 1] * [5e-324, 1, 1e-300 if kind == "tiny coupling" else 1e100]
    weights[1, 0], weights[2, 0] = np.split(visible, 2)
    return regions.Machine(machine.layers, weights, biases)


KINDS = ["low rank", "one block of low rank", "repeated", "steps", "centred"]


@pytest.mark.parametrize("kind", [*KINDS, "tiny weight", "tiny coupling", "huge coupling"])
@pytest.mark.parametrize("domain", ["space", "box"])
def test_the_kernels_agree_with_python_on_nearly_degenerate_floats(kind, domain):
    for seed in range(2):
        machine = nearly_degenerate(kind, seed)
        with compiled(False):
            expected = sorted(r.state for r in regions.count_regions(machine, domain).regions)
        with compiled():
            found = regions.count_regions(machine, domain).regions
        assert sorted(region.state for region in found) == expected
        states = regions.hard_min_state(machine, [region.witness for region in found])
        assert list(map(tuple, states)) == [region.state for region in found]
        assert domain == "space" or all(0 < x < 1 for region in found for x in region.witness)


@given(awkward_machines(max_hidden=6), st.sampled_from(["space", regions.Box(-2, 1)]))
def test_the_kernel_for_long_integers_decides_every_node_as_python_does(machine, domain):
    problem = Chart.of(domain, machine.n_visible).problem(Quadratic.of(machine).in_integers()[0])
    n, random = problem.n_units, np.random.default_rng(0)
    nodes = random.integers(2, size=(8, n), dtype=np.uint8)
    nodes[np.arange(n) >= random.integers(n // 2, n + 1, (8, 1))] = OPEN
    found = ExactWorker(problem).decide(nodes, None)
    for node, kind, point, support in zip(nodes, *found, strict=True):
        rows = problem.flip_rows(node[node != OPEN])
        if kind == FEASIBLE:
            assert all(dot(row, to_ints(point)) > 0 for row in rows)
        elif kind == PRUNED:
            used = [rows[label] for label in support if label >= 0]
            assert isinstance(interior_point(used, problem.dimension), Empty)
    assert (found.kinds != UNDECIDED).sum() >= 7


@pytest.mark.parametrize("seed", range(8))
def test_the_minimiser_never_decides_what_rounding_hides(seed):
    machine, rows = barely_untied((3, 3, 2, 1), seed), cube(3)
    expected = [min(cube(6), key=lambda h, v=v: reference.energy(machine, v, h)) for v in rows]
    assert list(map(tuple, regions.hard_min_state(machine, rows))) == expected
