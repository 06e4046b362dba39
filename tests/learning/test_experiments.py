"""The scripts behind the manual's results, on machines small enough to enumerate."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from softdeep import figures, learning, regions
from softdeep.figures.export import figure_bytes

from enumerated import log_chances

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def script(name):
    return runpy.run_path(str(EXAMPLES / name))


def test_the_rate_is_chosen_on_validation_rows_and_the_saved_machine_is_scored(tmp_path):
    paper, data = script("paper_data.py"), learning.load_data("shifting-bar:4,2")
    shape, plan = regions.Architecture((4, 2, 2)), paper["Plan"]([1e6, 0.1, 0.3], 10, 120, 10, 0.01)
    result = json.loads(json.dumps(paper["measure"](data, shape, tmp_path / "m", plan)))
    settings, rate = replace(paper["SETTINGS"], l2=0.01), result["rate"]
    pilot = learning.train(data, shape, preset=settings, learning_rate=rate, updates=10, rng=0)
    best = log_chances(pilot.machine, data.valid).mean()
    assert list(result["pilots"]) == ["0.1", "0.3"]
    assert max(result["pilots"].values()) == pytest.approx(best)
    machine = regions.load(tmp_path / f"m-{rate}-120-0.01.npz")
    scores = {split: log_chances(machine, rows).mean() for split, rows in data.splits.items()}
    assert {split: result[split] for split in scores} == pytest.approx(scores)
    cells = " | ".join(f"{score:.2f}" for score in scores.values())
    row = paper["table_row"](result)
    assert f"| sdbm 2-2 | {rate} | {cells} | exact |" in row
    assert row.count("|") == paper["HEADER"].count("|")


def test_the_figures_of_samples_are_those_of_the_saved_machine(tmp_path):
    paper, data = script("paper_data.py"), learning.load_data("bars-and-stripes:3")
    paper["draw_samples"]("caltech", data, tmp_path, 2, paper["Plan"]([0.1], 0, 5, 0, 0.01))
    machine = regions.load(tmp_path / "caltech-sdbm-4x2-0.1-5-0.01.npz")
    assert (machine.layers, len(list(tmp_path.glob("fig*.pdf")))) == ((9, 2, 2, 2, 2), 4)
    figure = figures.draw_figure("fig10", width="column", machine=machine, data=data)
    assert (tmp_path / "fig10-column.pdf").read_bytes() == figure_bytes(figure, "pdf")


def test_scarce_rows_get_the_strength_that_does_best_on_validation_rows():
    scarce, data = script("scarce_data.py"), learning.load_data("shifting-bar:5,2")
    settings, strengths = replace(scarce["SETTINGS"], updates=100), (1.0, 0.001, 0.3)
    scarce["tuned"].__globals__.update(SETTINGS=settings, L2S=strengths, ROWS=len(data.train))
    outcome = scarce["tuned"](data, (2, 2), 0.5, 3)
    rows = np.random.default_rng(3).permutation(data.train)
    machine = learning.train(rows, (2, 2), preset=settings, l2=0.001, eta=0.5, rng=3).machine
    assert outcome == pytest.approx((0.001, log_chances(machine, data.test).mean()))


def test_leads_are_paired_by_their_repeat():
    scarce, first, second = script("scarce_data.py"), [1.0, 5.5, 9.25], [0.5, 5.25, 8.0]
    low, high = stats.ttest_rel(first, second).confidence_interval()
    outcomes = ([scarce["Outcome"](0, test) for test in tests] for tests in (first, second))
    assert scarce["paired"](*outcomes) == f"{(high + low) / 2:+.3f} ± {(high - low) / 2:.3f}"
