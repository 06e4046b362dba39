"""Ties that are broken just below what floats can see. These exercise the error bounds."""

import numpy as np
import pytest

from softdeep import regions
from softdeep.regions.counting import reference

from helpers import compiled, cube, mapped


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


@pytest.mark.parametrize("seed", range(8))
def test_the_minimiser_never_decides_what_rounding_hides(seed):
    machine, rows = barely_untied((3, 3, 2, 1), seed), cube(3)
    expected = [min(cube(6), key=lambda h, v=v: reference.energy(machine, v, h)) for v in rows]
    assert list(map(tuple, regions.hard_min_state(machine, rows))) == expected
