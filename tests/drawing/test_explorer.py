"""The explorer without a browser: its widgets are set, and its Bokeh sources are read."""

import json
import queue
import re
import threading
import time
from fractions import Fraction

import numpy as np
import pytest

from softdeep import figures, regions
from softdeep.figures.explorer.page.layout import Explorer
from softdeep.figures.explorer.work import exchange, session
from softdeep.figures.explorer.work.exchange import read_upload, slice_from
from softdeep.figures.explorer.work.state import PageState, drawn, resized
from softdeep.figures.explorer.work.worker import Worker
from softdeep.learning.data.loading import read_points
from softdeep.regions import InputError, Machine

from helpers import gaussian


class Page:
    """An explorer whose page's thread is the test's."""

    def __init__(self, machine, data=None):
        self._posted = queue.Queue()
        self.explorer = Explorer(PageState.of(machine, data), self._posted.put)
        self.session = self.explorer.session
        self.left, self.right = self.explorer.controls, self.explorer.picture

    def until(self, condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline
            try:
                self._posted.get(timeout=0.01)()
            except queue.Empty:
                continue
        return self

    def settled(self):
        return self.until(lambda: self.session.wait(0) and self._posted.empty())

    @property
    def canvas(self):
        return self.explorer.canvases[self.session.settings.kind]

    def count(self):
        return int(re.search(r": (\d+) region", self.settled().canvas.headline.value)[1])

    def type(self, key, text):
        self.left.grid.receive({"key": key, "text": text})

    def cell(self, key):
        rows = json.loads(self.left.grid.component.table)["rows"]
        return next(cell for row in rows for cell in row["cells"] if cell and cell["key"] == key)

    def choose(self, role, name):
        menus = self.left.starts.layout.select(lambda part: role in part.css_classes)
        menus[0].value = name


def test_an_edit_changes_the_count_and_undo_brings_it_back():
    page = Page(regions.gbm(2))
    assert page.count() == 4
    assert "At most 4 (Proposition 4). Reached." in page.canvas.headline.value
    page.type("2.0-1.0", "0")
    assert page.count() == 3
    assert page.canvas.sources["cells"].data["piece"] == ["= 0", "= −v", "= −3 v + 1"]
    page.left.undo.clicks += 1
    assert (page.count(), page.explorer.machine) == (4, regions.gbm(2))


def test_typed_numbers_are_exact_and_a_float_machine_stays_one():
    page = Page(regions.gbm(2))
    page.type("1.0", "0.1")
    page.left.grid.receive({"key": "1.0", "step": "0.1"})
    assert page.explorer.machine.biases[1][0] == Fraction(1, 5)
    page = Page(gaussian((1, 2)))
    page.type("1.1-0.0", "1/4")
    page.type("1.0", "1e999")
    assert not page.explorer.machine.exact
    assert page.explorer.machine.weights[1, 0][1, 0] == 0.25
    assert "too large" in page.cell("1.0")["title"]


def test_a_mistyped_value_stays_flagged_and_changes_nothing():
    page = Page(regions.gbm(2))
    page.type("1.0", "1,5")
    page.type("2.0", "-3")
    page.left.layers.box.value = "1, two"
    page.left.temperature.box.value = "<i>"
    assert (page.cell("1.0")["text"], page.cell("1.0")["wrong"]) == ("1,5", True)
    assert "sizes such as" in page.left.layers.flag.value
    assert "&lt;i&gt;" in page.left.temperature.flag.value
    assert page.explorer.machine == regions.gbm(2).replace(biases={2: [-3]})
    page.type("1.0", "1.5")
    assert not page.cell("1.0")["wrong"]


def test_kinds_hide_links_and_lose_none():
    machine = drawn((2, 3, 2), seed=1)
    page, w, b = Page(machine), machine.weights, machine.biases
    expected = {
        "rbm": regions.rbm(np.vstack([w[1, 0], w[2, 0]]), b[0], np.concatenate(b[1:])),
        "dbm": machine.replace(weights={(2, 0): None}),
        "sdbm": machine,
    }
    page.left.skips.value = False
    assert page.explorer.machine == expected["dbm"]
    assert page.cell("2.0-0.0")["off"]
    page.left.kind.value = "rbm"
    assert page.explorer.machine == expected["rbm"]
    page.left.kind.value = "sdbm"
    page.right.compare.value = True
    for kind, canvas in page.settled().explorer.canvases.items():
        assert f": {regions.count_regions(expected[kind]).value} regions" in canvas.headline.value
    assert len(page.explorer.canvases) == 3


def test_resizing_keeps_the_units_that_stay():
    machine = drawn((2, 3, 3), seed=0)
    changed = resized(machine, (2, 4, 2, 1), seed=0)
    assert changed.drop_unit(3, 0).drop_unit(1, 3) == machine.drop_unit(2, 2)
    with pytest.raises(InputError, match="the explorer draws up to"):
        resized(machine, (10_000, 10_000), seed=0)


def test_the_map_holds_the_machines_states_and_free_energy():
    machine = drawn((2, 3, 2), seed=0)
    page = Page(machine)
    page.left.temperature.box.value = "1/2"
    cells, shading = page.settled().canvas.sources["cells"].data, page.canvas.shading.data
    assert len(cells["state"]) > 8
    for state, xs, ys in zip(cells["state"], cells["xs"], cells["ys"], strict=True):
        best = regions.hard_min_state(machine, [np.mean(xs), np.mean(ys)])
        assert state == "{}{}{} {}{}".format(*best)
    x, y, across, up, values = (shading[name][0] for name in ("x", "y", "dw", "dh", "values"))
    v = [x + across * 100.5 / len(values), y + up * 20.5 / len(values)]
    assert values[20, 100] == pytest.approx(regions.free_energy(machine.scale(2), v) / 2)


def test_the_domain_changes_the_count_and_veils_the_rest():
    page = Page(regions.bundle(2, 2, rescaled=True), data=[[0.1, 0.1], [0.6, 0.1], [0.62, 0.1]])
    for domain, count in (("box", 16), ("cube", 4), ("data", 2)):
        page.right.domain.value = domain
        assert page.count() == count
        assert (page.canvas.sources["cells"].data["veil"] == 0).sum() == count


def test_a_slice_goes_through_the_chosen_rows():
    machine, rows = drawn((4, 3), seed=0), np.vstack([np.eye(4, dtype=int), [1, 1, 1, 1]])
    page = Page(machine, rows)
    page.right.slice.box.value = "5, 1, 2"
    page.right.domain.value = "slice"
    assert page.count() == regions.count_regions(machine, regions.Plane(*rows[[4, 0, 1]])).value
    shown = page.canvas.sources["points"].data
    assert np.allclose(
        np.column_stack([shown["x"], shown["y"]])[[4, 0, 1]], [[0, 0], [1, 0], [0, 1]]
    )
    page.right.slice.box.value = "1, 6"
    assert "from 1 to 5" in page.right.slice.flag.value
    page.right.slice.box.value = "1, 5"
    assert len(page.settled().canvas.sources["envelope"].data["x"]) >= 2
    page.left.layers.box.value = "2, 3"
    assert (page.count(), page.right.domain.value) == (7, "space")


@pytest.mark.parametrize(
    ("how", "text", "reason"),
    [
        ("units", "1, 1", "different visible units"),
        ("rows", "1, 2", "open data with 3 columns"),
        ("points", "0,0,0", "2 or 3 points"),
        ("points", "0,0 : 1,1", "visible layer has 3"),
        ("points", "0,0,0 : 1,1,1 : 2,2,2", "lie on a line"),
    ],
)
def test_a_bad_slice_is_refused(how, text, reason):
    with pytest.raises(InputError, match=reason):
        slice_from(how, text, 3, None)


def test_constructions_and_the_atlas_open():
    page = Page(None)
    page.choose("construction", "a bundle of 2 gBM(3)")
    assert page.count() == 64
    page.choose("atlas", "DBM (1, 4, 2): 14 regions")
    assert (page.count(), page.left.kind.value, page.left.layers.box.value) == (
        14,
        "dbm",
        "1, 4, 2",
    )


def test_a_search_finds_more_regions(monkeypatch):
    monkeypatch.setattr(session, "SEARCH_SECONDS", 200)
    page = Page(drawn((1, 2, 2), seed=0))
    assert page.count() < 10
    page.session.search()
    assert page.count() == 10
    assert "No machine of this shape has more" in page.explorer.status_line.value


def test_a_heavy_machine_shows_bounds_and_can_be_cancelled():
    page = Page(drawn((2, 23, 23), seed=0))
    page.until(lambda: "still counting" in page.canvas.headline.value)
    page.session.cancel()
    assert re.search(r"between \d+ and .* \(proven bounds\)", page.settled().canvas.headline.value)
    assert "Cancelled" in page.canvas.headline.value
    page.session.open(regions.gbm(3), "sdbm")
    assert page.count() == 8


def test_a_slow_redraw_takes_the_last_machines_results_away(monkeypatch):
    page, gate = Page(regions.gbm(2)).settled(), threading.Event()
    monkeypatch.setattr(session.stages, "redraw", lambda *_: gate.wait(200))
    page.type("1.0", "5")
    page.until(lambda: "Counting" in page.canvas.headline.value)
    gate.set()
    assert (len(page.canvas.sources["cells"].data["state"]), page.canvas.footnote.value) == (0, "")


@pytest.mark.parametrize("layers", [(3, 450, 450), (2, 60, 60)])
def test_a_machine_too_large_to_count_gets_a_picture_that_says_it_is_not_exact(layers):
    page = Page(gaussian(layers))
    page.until(lambda: "not exact" in page.canvas.footnote.value)
    page.until(lambda: "mean-field upper bound" in page.canvas.footnote.value)
    page.session.close()
    n_cells = len(page.canvas.sources["cells"].data["xs"])
    assert f"This picture is not exact: {n_cells:,} pieces found" in page.canvas.footnote.value
    assert "(exact)" not in page.canvas.headline.value
    if layers[0] == 2:
        assert b"estimated regions" in exchange.figure_file(page.session.settings, "csv")[1]


@pytest.mark.parametrize(
    "machine",
    [
        Machine((1,)),
        Machine((2, 2)),
        regions.gbm(13),
        regions.rbm([[10**400, 1], [1, 2]], None, [1, 1]),
        regions.rbm([[1]], None, [10**40]),
        regions.rbm([[1e-300, 1e300]], None, [1.0]),
    ],
    ids=["no hidden", "zero", "many regions", "past floats", "far away", "extreme"],
)
def test_awkward_machines_get_a_count_and_a_picture_or_a_reason(machine):
    page = Page(machine).settled()
    assert f": {regions.count_regions(machine).value:,} region" in page.canvas.headline.value
    assert "unexpected" not in page.explorer.status_line.value
    assert page.canvas.footnote.value or page.canvas.excuse.text not in ("", "Working…")


def test_only_the_latest_job_runs_and_is_shown():
    ran, shown, posted, gate = [], [], [], threading.Event()
    worker, started = Worker(posted.append, lambda text: None, shown.append), threading.Event()

    def work(number):
        def job_of(job):
            ran.append(number)
            job.send(shown.append, number)
            started.set()
            gate.wait(60)

        return job_of

    worker.submit(work(0))
    assert started.wait(60)
    for number in (1, 2, 3):
        worker.submit(work(number))
    gate.set()
    assert worker.wait(60)
    for action in posted:
        action()
    assert (ran, shown) == ([0, 3], [3])


def test_downloads_are_of_the_machine_that_is_shown(tmp_path):
    page = Page(regions.bundle(2, 2, rescaled=True))
    page.left.kind.value, page.right.domain.value = "dbm", "box"
    settings = page.settled().session.settings
    for name, content in (exchange.machine_file(settings), exchange.certificate_file(settings)):
        (tmp_path / name).write_bytes(content)
    assert regions.load(tmp_path / "machine.json") == page.explorer.machine
    assert regions.check_certificate(tmp_path / "certificate.json").count == page.count() == 4
    numbers = exchange.figure_file(settings, "csv")[1].decode().splitlines()
    drawn_states = {line.split(",")[4] for line in numbers if ",regions," in line}
    assert drawn_states == set(page.canvas.sources["cells"].data["state"])


def test_an_uploads_errors_name_the_upload():
    assert read_upload("rows.csv", b"x;y\n0,5;1\n2;3\n", read_points)[0].tolist() == [
        [0.5, 1],
        [2, 3],
    ]
    with pytest.raises(InputError, match=r"^\.\./my machine\.json: "):
        read_upload("../my machine.json", b"{", regions.load)


def test_explore_works_outside_a_notebook():
    assert figures.explore(regions.gbm(2)).machine == regions.gbm(2)
    with pytest.raises(InputError, match="expected a Machine"):
        figures.explore("gbm:2")
