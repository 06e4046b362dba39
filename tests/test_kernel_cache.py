"""Kernels run whatever has become of their cache."""

import errno
from unittest import mock

import numba
import pytest

from softdeep.regions import jit


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def build():
        def double(x):
            return 2 * x

        return jit.kernel(double)

    return build


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("length", [0, 40])
def test_a_truncated_cache_is_passed_over_and_then_mended(new_kernel, tmp_path, suffix, length):
    assert new_kernel()(1) == 2
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:length])
    assert new_kernel()(2) == 4
    assert new_kernel()(3) == 6
    assert path.stat().st_size > 100


def test_a_full_disk_does_not_stop_a_kernel(new_kernel):
    double = new_kernel()
    with mock.patch("os.replace", side_effect=OSError(errno.ENOSPC, "full")) as replace:
        assert double(4) == 8
    assert replace.called
