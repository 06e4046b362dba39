"""Octave's text, sparse matrices, and arrays that stand for a table."""

import io
import json
import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from softdeep import learning, regions
from softdeep.cli import main
from softdeep.files.arrays import read_arrays
from softdeep.regions import InputError

from helpers import DATA, gzipped, mat_bytes, written

# Written by Octave's `save` with no options.
OCTAVE = (DATA / "octave.mat").read_bytes()
# x = 0, y = 0 and x + y = 1 make 7 chambers.
LINES = np.array([[1, 0, 0], [0, 1, 0], [1, 1, -1]])


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def octave(**matrices):
    text = ""
    for name, rows in matrices.items():
        body = "".join(" " + " ".join(map(str, row)) + "\n" for row in rows)
        text += f"# name: {name}\n# type: matrix\n# rows: {len(rows)}\n"
        text += f"# columns: {len(rows[0])}\n{body}\n\n"
    return text.encode()


def answer(capsys, line):
    assert main([*line.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_octaves_variables_have_the_values_that_it_was_given(newline):
    found = read_arrays(io.BytesIO(OCTAVE.replace(b"\n", newline)))
    assert {name: array.tolist() for name, array in found.items()} == {
        "W": [[0.1, -2, 3], [4, 5.5, -6e-300]],
        "n": [[7]],
        "yes": [[1]],
        "bits": [[1, 0, 1], [0, 0, 1]],
        "grey": [[1, 2, 3], [4, 5, 255]],
        "cube": [[[1, 7], [3, 9], [5, 11]], [[2, 8], [4, 10], [6, 12]]],
        "S": [[0, 2, 0], [-1.5, 0, 0]],
        "B": [[0, 1, 0], [1, 0, 0]],
        "D": [[2, 0, 0], [0, 2, 0]],
        "f": [[float(np.float32(0.1)), 2]],
        "e": [],
        "k": [[-5]],
        "g": [[1, 2]],
    }


def test_octaves_variables_are_never_run_together_as_one_table():
    Path("d.mat").write_bytes(octave(train_data=[[0, 1], [1, 1]], test_data=[[0, 0]]))
    data = learning.load_data("d.mat")
    assert (data.train.tolist(), data.test.tolist()) == ([[0, 1], [1, 1]], [[0, 0]])
    with pytest.raises(InputError, match="expected one array"):
        regions.read_table("d.mat")
    Path("d.mat").write_bytes(gzipped(OCTAVE))
    assert regions.read_table("d.mat", array="W").rows.shape == (2, 3)
    Path("d.mat").write_bytes(OCTAVE.decode().encode("utf-16"))
    with pytest.raises(InputError, match="Octave's variables"):
        regions.read_table("d.mat")


def test_an_rbm_from_octave_is_a_machine():
    Path("m.mat").write_bytes(octave(vishid=[[1], [0.5]], visbiases=[[2, 3]], hidbiases=[[4]]))
    assert regions.load("m.mat") == regions.rbm([[1.0, 0.5]], [2.0, 3.0], [4.0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" 4 5.5", " 5.5", "'W' is damaged .it has 5 numbers, and should have 6"),
        (" 4 5.5", " 4 five", "'W' is damaged"),
        ("255", "256", "does not fit uint8"),
        ("2 1 -1.5", "0 1 -1.5", "outside its shape"),
        ("2 1 -1.5", "1.5 1 -1.5", "no whole number"),
        ("# name: yes", "# name: n", "given twice"),
        ("# type: scalar", "# type: scalar struct", "save it with -v7"),
        ("# rows: 0", "# rows: 9000000000", "the limit is"),
    ],
)
def test_a_fault_in_octaves_text_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        read_arrays(io.BytesIO(OCTAVE.replace(old.encode(), new.encode())))


@given(
    arrays(np.int8, st.tuples(st.integers(1, 4), st.integers(1, 4)), elements=st.integers(-1, 1)),
    st.sampled_from(["csr_array", "csc_array", "coo_array", "csr_matrix", "coo_matrix"]),
    st.sampled_from([bool, np.int8, float]),
)
def test_a_sparse_matrix_is_read_as_scipy_saved_it(dense, kind, dtype):
    matrix = getattr(scipy.sparse, kind)(dense.astype(dtype))
    for content in (written(scipy.sparse.save_npz, matrix), mat_bytes({"array": matrix})):
        assert read_arrays(io.BytesIO(content))["array"].tolist() == dense.astype(dtype).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [0, -1]}, "outside its shape"),
        ({"indices": [0, 2]}, "outside its shape"),
        ({"indptr": [0, 2, 1]}, "does not fit"),
        ({"indptr": [0, 10**9, 0]}, "does not fit"),
        ({"indptr": [0, 1, 10**15]}, "does not fit"),
        ({"shape": [2, 10**10]}, "the limit is"),
        ({"format": b"dia"}, "tocsr"),
    ],
)
def test_a_faulty_sparse_matrix_is_refused(change, message):
    parts = {"format": b"csr", "shape": [2, 2], "data": [1, 1], "indices": [0, 1]}
    with pytest.raises(InputError, match=message):
        read_arrays(io.BytesIO(written(np.savez, **parts | {"indptr": [0, 1, 2]} | change)))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(written(np.save, LINES), id="npy"),
        pytest.param(written(np.savez, A=LINES * 0.5), id="npz"),
        pytest.param(mat_bytes({"A": LINES * 1.0}), id="mat"),
        pytest.param(written(scipy.sparse.save_npz, scipy.sparse.csr_array(LINES)), id="sparse"),
        pytest.param(octave(A=LINES.tolist()), id="octave"),
    ],
)
def test_an_arrangement_may_be_an_array_in_a_file_or_a_pipe(capsys, content):
    Path("a").write_bytes(content)
    assert answer(capsys, "chambers a")["count"] == "7"
    if os.name == "posix":
        out, into = os.pipe()
        with open(out), open(into, "wb") as pipe:
            pipe.write(content)
            pipe.close()
            assert answer(capsys, f"chambers /dev/fd/{out}")["count"] == "7"


@given(arrays(st.sampled_from(["f2", "f4", "f8", "i8", "u8", "?"]), (2, 3)))
def test_an_array_as_a_table_has_its_exact_values(tmp_path_factory, array):
    np.save(path := tmp_path_factory.getbasetemp() / "exact.npy", array)
    if np.isfinite(array).all():
        exact = [[Fraction(x) for x in row] for row in array.tolist()]
        assert regions.read_table(path).rows.tolist() == exact
    else:
        with pytest.raises(InputError, match=r"line \d, column \d"):
            regions.read_table(path)


def test_floats_in_an_array_split_a_coincidence_until_they_are_shortened(capsys):
    np.save("a.npy", [[1, 0, -0.1], [0, 1, -0.2], [1, 1, -0.3]])
    assert "shortest_decimals=True" in regions.read_table("a.npy").notes[0]
    assert answer(capsys, "chambers a.npy")["count"] == "7"
    assert answer(capsys, "chambers a.npy --shortest-decimals")["count"] == "6"


def test_a_target_may_be_an_array(capsys):
    np.save("p.npy", [0.5, 0.25, 0, 0.25])
    answer(capsys, "universal p.npy --out m.json")
    chances = regions.probability(regions.load("m.json"), [[0, 0], [1, 0], [0, 1], [1, 1]])
    assert chances == pytest.approx([0.5, 0.25, 0, 0.25], abs=1e-3)


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.ones((2, 2, 2)), {}, "a vector or a matrix"),
        (np.array(["1", "2"]), {}, "a vector or a matrix of numbers"),
        (LINES, {"header": True}, "takes only shortest_decimals=True"),
    ],
)
def test_an_array_that_is_no_table_is_refused(array, options, message):
    np.save("a.npy", array)
    with pytest.raises(InputError, match=message):
        regions.read_table("a.npy", **options)
