"""Past a limit the refusal comes before the memory is taken."""

import io
import json
import struct
import tracemalloc
import zipfile
import zlib
from unittest import mock

import numpy as np
import pytest

from softdeep import regions
from softdeep.cli import main

from helpers import DATA


def claiming(shape):
    header, file = io.BytesIO(), io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("weights_1_0.npy", header.getvalue())
    return file.getvalue()


def mat_claiming(rows, columns, kind):
    body = struct.pack("<IIII IIii HH4s II", 6, 8, kind, 0, 5, 8, rows, columns, 1, 1, b"w", 9, 0)
    packed = zlib.compress(struct.pack("<II", 14, len(body)) + body)
    return b"MATLAB".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed


def machine(layers, weights, bias=0):
    biases = [[bias] * size for size in layers]
    return {"format": 1, "layers": layers, "weights": weights, "biases": biases}


def certificate(**changes):
    return json.loads((DATA / "certificate1.json").read_text()) | changes


LONG_FRACTIONS = [[f"1/1{i:05000}"] for i in range(70)]
REFUSALS = {
    "deep built-in": ("count gbm:100000", "", "1,000 hidden layers"),
    "hopeless built-in": ("count gbm:1000", "", "all 2^1000 states"),
    "hopeless in a box": ("count bundle:2,460:rescaled --domain box", "", "all 2^460 states"),
    "wide built-in": ("count bundle:100000,2", "", "5,000,000 weights"),
    "exponent": ("chambers FILE", "1 1e999999999", "exponent"),
    "digits": ("chambers FILE", "1 " + "9" * 30_000, "20,000 characters"),
    "many exponents": ("chambers FILE", "".join(f"{i}e19999 1\n" for i in range(9999)), "in all"),
    "exponents in JSON": ("count FILE", machine([9999], {}, "1e19999"), "in all"),
    "denominators": ("count FILE", machine([1, 70], {"1,0": LONG_FRACTIONS}), "denominator"),
    "pairs of units": ("count FILE", machine([15_000, 15_000], {}), "200,000,000 pairs"),
    "huge npz": ("count FILE", claiming((10**6, 10**6)), "the limit is 4,000,000,000"),
    "hollow npz": ("count FILE", claiming((14_000, 14_000)), "too few bytes"),
    "huge mat": ("count FILE", mat_claiming(10**6, 10**6, 6), "the limit is"),
    "huge sparse mat": ("count FILE", mat_claiming(10**6, 10**6, 5), "the limit is"),
    "hollow ine": ("chambers FILE", "begin\n999999999 999999 integer\nend", "promises"),
    "nested certificate": ("check FILE", "[" * 10**6, "nested"),
    "wide certificate": ("check FILE", certificate(machine=machine([30_000, 999], {})), "weights"),
    "box in a certificate": (
        "check FILE",
        certificate(machine=machine([5000], {}), domain={"low": [0] * 5000, "high": [1] * 5000}),
        "1000 dimensions",
    ),
    "exponents in a certificate": (
        "check FILE",
        certificate(machine=machine([9999], {}, "1e9999")),
        "huge exponents",
    ),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_one_line_and_takes_little_memory(name, tmp_path, capsys):
    command, content, message = REFUSALS[name]
    text = json.dumps(content) if isinstance(content, dict) else content
    (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
    tracemalloc.start()
    try:
        status = main([str(tmp_path / "file") if w == "FILE" else w for w in command.split()])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert status == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert peak < 60_000_000


def test_a_long_file_is_refused_unread(tmp_path):
    with (tmp_path / "long").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(regions.TooLargeError, match="500,000,000 bytes"):
        regions.load(tmp_path / "long")


def test_a_report_that_cannot_be_written_is_refused_before_its_work(tmp_path, capsys):
    (tmp_path / "taken" / "index.html").mkdir(parents=True)
    # Permissions do not stop root, who often runs the tests.
    locked = mock.patch("tempfile.TemporaryFile", side_effect=PermissionError(13, "No permission"))
    with mock.patch("softdeep.figures.report.page.verify_each") as work:
        assert main(["report", "--out", str(tmp_path / "taken")]) == 2
        assert "index.html: it is a folder" in capsys.readouterr().err
        with locked:
            assert main(["report", "--out", str(tmp_path)]) == 2
        assert f"cannot write in the folder {tmp_path}: No permission" in capsys.readouterr().err
    work.assert_not_called()
