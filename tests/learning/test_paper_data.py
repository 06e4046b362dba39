"""The script behind docs/paper-data.md, on a machine small enough to enumerate."""

import json
import runpy
from pathlib import Path

import pytest

from softdeep import learning, regions

from enumerated import log_chances

SCRIPT = Path(__file__).parent.parent.parent / "examples" / "paper_data.py"


def test_it_chooses_on_validation_rows_and_scores_the_machine_that_it_saves(tmp_path):
    script, data = runpy.run_path(str(SCRIPT)), learning.load_data("shifting-bar:4,2")
    shape = regions.Architecture((4, 2, 2))
    result = json.loads(json.dumps(script["measure"](data, shape, tmp_path / "m", 120, 10)))
    settings, rate = script["SETTINGS"], result["rate"]
    pilot = learning.train(data, shape, preset=settings, learning_rate=rate, updates=10, rng=1)
    best = log_chances(pilot.machine, data.valid).mean()
    assert max(result["pilots"].values()) == pytest.approx(best)
    machine = regions.load(tmp_path / "m.npz")
    scores = {split: log_chances(machine, rows).mean() for split, rows in data.splits.items()}
    assert {split: result[split] for split in scores} == pytest.approx(scores)
    cells = " | ".join(f"{score:.2f}" for score in scores.values())
    assert f"| sdbm 2-2 | {rate} | {cells} | exact |" in script["table_row"](result)
