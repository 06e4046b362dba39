"""Each front end words a way out in its own terms, and offers only those that it has."""

import re
from pathlib import Path

import numpy as np
import pytest

from softdeep import figures, regions
from softdeep.cli import main
from softdeep.figures.explorer.work.worker import on_page
from softdeep.regions import InputError, TooLargeError
from softdeep.sweep.jobs import Task, perform

from helpers import gaussian


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(capsys, line):
    assert main(line.split()) == 2
    return capsys.readouterr().err.splitlines()[-1]


def test_a_table_that_has_two_readings(capsys):
    Path("t.csv").write_text("0,1,2\n4,5,6")
    with pytest.raises(InputError, match=r"; say header=False or header=True$") as caught:
        regions.read_table("t.csv")
    assert caught.value.remedies[0].options == (("header", False), ("header", True))
    assert on_page(caught.value) == caught.value.cause
    assert refusal(capsys, "chambers t.csv").endswith("does; say --no-header or --header")


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("1;2,000", "--decimal comma or --decimal point"),
        ("1\t2 000", "--separator tab or --separator space"),
        ("id,a\n1,5\n2,7", "--no-index or --index"),
        ("2 3\n1 2 3\n4 5 6", "say --skip-lines 1"),
    ],
)
def test_a_command_names_the_flag(capsys, text, flag):
    Path("t.csv").write_text(text)
    assert flag in refusal(capsys, "chambers t.csv")


def test_a_note_names_the_flag_too(capsys):
    Path("t.csv").write_text("0,7\n1,5\n2,9")
    assert main(["chambers", "t.csv"]) == 0
    assert "t.csv: the first column is read as data; say --index if" in capsys.readouterr().err


def test_a_count_that_is_too_large(capsys):
    regions.save(machine := gaussian((40, 5)), "m.json")
    with pytest.raises(TooLargeError, match=r"time_limit=.*estimate_regions.*domain=") as caught:
        regions.count_regions(machine, "cube")
    assert on_page(caught.value).endswith(
        "2^26; count on a slice, such as a segment or a plane, with the Domain buttons"
    )
    line = refusal(capsys, "count m.json --domain cube")
    assert re.search(r"2\^26; .*--time-limit.*'softdeep estimate'.*--domain$", line)
    values = {"layers": (40, 5), "kind": "rbm", "domain": "cube", "integers": False}
    values |= dict.fromkeys(["scale", "bias_scale", "coupling_scale"], 1.0)
    error = perform(Task("t", "count", 0, 0, values)).error
    assert error.endswith(
        "2^26; set a time limit with the parameter time_limit to get proven bounds, "
        "or count on a slice, such as a segment or a plane, with the parameter domain"
    )


def test_what_has_no_time_limit_does_not_advise_one(capsys):
    np.save("planes.npy", np.random.default_rng(0).normal(size=(200, 13)))
    assert ";" not in refusal(capsys, "chambers planes.npy")
    with pytest.raises(TooLargeError) as caught:
        regions.write_certificate(gaussian((150, 160)), "c.json")
    assert caught.value.remedies == ()
    with pytest.raises(TooLargeError) as caught:
        figures.plot_regions(gaussian((2, 600, 600)))
    assert [way.options for way in caught.value.remedies] == [(("estimate", True),)]


def test_names_for_arrays_lead_to_the_command_that_takes_them(capsys):
    np.savez("m.npz", W=np.ones((2, 3)), b=np.ones(2))
    assert "name them with --weights W and --biases" in refusal(capsys, "convert m.npz m.json")
    assert refusal(capsys, "count m.npz").endswith(
        "--weights W and --biases VISIBLE,HIDDEN. Give these options to 'softdeep convert' first"
    )
