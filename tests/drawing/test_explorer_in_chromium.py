"""`softdeep explore`, driven in a real browser."""

import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from softdeep import regions

from helpers import gaussian

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
# Where a point of the picture is on the screen.
LOCATE = """([x, y]) => {
  const view = [...Bokeh.index.all_views()].find((view) => view.model.type == "Figure")
  const { left, top } = view.el.getBoundingClientRect()
  return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
}"""
PAINTED = """async () => {
  for (let i = 0; i < 5; i++) {
    await Promise.all([...Bokeh.index.all_views()].map((view) => view.ready))
    await new Promise(requestAnimationFrame)
  }
}"""
PICTURE = """() => Object.fromEntries([...Bokeh.documents[0].all_models].flatMap((model) =>
  model.type == "Label" ? [["excuse", model.text]] :
  model.type == "ColumnDataSource" ? [[model.name, model.get_length()]] : []))"""
# A browser that fetches the document, which takes three frames, and says no more until `speak()`.
SLOW_BROWSER = """{
  const send = WebSocket.prototype.send, ready = new Promise((go) => (window.speak = go))
  let sent = 0
  WebSocket.prototype.send = function (frame) {
    sent++ < 3 ? send.call(this, frame) : ready.then(() => send.call(this, frame))
  }
}"""
# A job in the background, as these tests may be, passes on that Ctrl-C is ignored.
COMMAND = """
import signal, sys
from softdeep.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
{}
sys.exit(main(sys.argv[1:]))
"""
# The first redraw waits for a line of input, and prints a line when it is done.
SLOW_SERVER = """
from softdeep.figures.explorer.work import stages

def first(*arguments):
    stages.redraw = redraw
    sys.stdin.readline()
    try:
        redraw(*arguments)
    finally:
        print(flush=True)

redraw, stages.redraw = stages.redraw, first
"""

pytestmark = pytest.mark.skipif(
    CHROMIUM is None, reason="no chromium is on the PATH; on Debian: apt-get install chromium"
)


@pytest.fixture
def command():
    return ["-c", COMMAND.format(""), "explore", "gbm:3"]


@pytest.fixture
def server(command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *command, "--no-browser"], text=True, **pipes) as run:
        try:
            yield run
            run.send_signal(signal.SIGINT)
            assert run.communicate(timeout=60)[1].strip() == "softdeep: interrupted"
            assert run.returncode == 130
        finally:
            run.kill()


@pytest.fixture
def address(server):
    return re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]


@pytest.fixture
def page(address):
    """A page for the explorer. Any request for another server is stopped, and fails the test."""
    faults, sockets = [], []

    def stop(route):
        faults.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), stop)
        page.on("websocket", lambda socket: sockets.append(socket.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
        browser.close()
    assert faults == []
    assert [url.partition("?")[0] for url in sockets] == [f"ws{address[4:]}ws"]


def enter(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.press("Enter")
    return box


def hover(page, point):
    # Bokeh throws an error if the pointer moves between its getting new data and painting them.
    page.evaluate(PAINTED)
    page.mouse.move(*page.evaluate(LOCATE, point), steps=3)


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_load_edit_hover_zoom_download_drag_and_cancel(page, address, tmp_path):
    page.goto(address)
    headline, footnote = page.locator(".headline").last, page.locator(".footnote")
    expect(headline).to_contain_text("sDBM: 8 regions on the whole space (exact)")

    machine, path = regions.bundle(2, 2, rescaled=True), tmp_path / "<img src=x>.json"
    regions.save(machine, path)
    page.locator(".bk-tab", has_text="File").click()
    page.locator(".machine-file input").set_input_files(path)
    expect(headline).to_contain_text("sDBM: 16 regions")
    expect(page.locator(".status")).to_contain_text("Opened <img src=x>.json")

    cell = enter(page, "weight h²₁ to h¹₁", "<b>O")
    expect(cell).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("alert")).to_contain_text("'<b>O' is not a number")
    expect(cell).to_have_value("<b>O")

    enter(page, "weight h²₁ to h¹₁", "0")
    expect(headline).to_contain_text("sDBM: 12 regions")
    expect(footnote).to_contain_text("12 in view")
    expect(cell).to_have_attribute("aria-invalid", "false")

    hover(page, [0.6, 0.3])
    expect(page.get_by_text("hidden state 11 10")).to_be_visible()
    expect(page.get_by_text("= −12 v₁ − 4 v₂ + 5")).to_be_visible()
    page.mouse.wheel(0, -500)
    expect(footnote).to_contain_text(re.compile(r"\b[1-9] in view"))

    edited = machine.replace(weights={(2, 1): [[0, 0], [0, -2]]})
    assert regions.load(download(page, "Machine", tmp_path)) == edited
    assert regions.check_certificate(download(page, "Certificate", tmp_path)).count == 12
    assert download(page, "Figure", tmp_path).read_bytes().startswith(b"%PDF")

    # A drag outlasts the redraws that it causes.
    cell.click()
    slider = page.get_by_role("slider", name="weight").bounding_box()
    page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + 8)
    page.mouse.down()
    page.mouse.move(slider["x"] + slider["width"] - 30, slider["y"] + 8, steps=4)
    expect(cell).not_to_have_value("0")
    page.mouse.move(slider["x"], slider["y"] + 8, steps=4)
    page.mouse.up()
    expect(cell).to_have_value("−5")

    enter(page, "Layers, visible first", "2, 23, 23")
    expect(headline).to_contain_text("still counting")
    page.get_by_role("button", name="Cancel").click()
    expect(headline).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    assert page.evaluate("document.documentElement.scrollHeight") <= 768


class TestWithData:
    MACHINE = gaussian((16, 8, 8))
    ROWS = np.random.default_rng(0).integers(2, size=(40, 16))

    @pytest.fixture
    def command(self, tmp_path):
        regions.save(self.MACHINE, machine := tmp_path / "m.npz")
        np.save(rows := tmp_path / "rows.npy", self.ROWS)
        return ["-c", COMMAND.format(SLOW_SERVER), "explore", machine, "--data", rows]

    def test_a_picture_that_is_done_while_the_page_loads_arrives(self, page, server, address):
        page.add_init_script(SLOW_BROWSER)
        page.goto(address)
        page.get_by_role("button", name="Slice", exact=True).wait_for()
        print(file=server.stdin, flush=True)
        server.stdout.readline()
        page.evaluate("speak()")
        expect(page.locator(".footnote")).to_contain_text(re.compile(r"\d in view"))
        page.wait_for_function(f"({PICTURE})().shading == 1 && ({PICTURE})().cells > 0")
        shown = page.evaluate(PICTURE)
        assert (shown["excuse"], shown["points"], shown["marks"]) == ("", 40, 3)
        expect(page.locator(".footnote")).to_contain_text(f"{shown['cells']} in view")
        page.get_by_role("button", name="Slice", exact=True).click()
        count = regions.count_regions(self.MACHINE, regions.Plane(*self.ROWS[:3])).value
        expect(page.locator(".headline").last).to_contain_text(f"sDBM: {count} regions")


def test_a_tooltip_does_not_outlive_its_machine(page, address):
    page.goto(address)
    enter(page, "Layers, visible first", "2, 2, 2")
    expect(page.locator(".headline").last).to_contain_text("At most 16")
    page.wait_for_function(f"({PICTURE})().shading == 1")
    hover(page, [0.5, 1.5])
    tooltip = page.get_by_text(re.compile(r"hidden state [01]{2} [01]{2}"))
    expect(tooltip).to_be_visible()
    # This also moves the frame, whereupon Bokeh does not look again at what is under the pointer.
    enter(page, "Layers, visible first", "2, 23")
    expect(page.locator(".headline").last).to_contain_text("277 regions")
    expect(tooltip).to_be_hidden()
