"""The explorer in a server and in a notebook, which bring results to the page in different ways."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import panel as pn
from panel.io.state import set_curdoc

from softdeep.figures.explorer.page.layout import Explorer
from softdeep.figures.explorer.work.settings import Settings

# A quick first picture goes into the cell's output, and so into the saved notebook.
_FIRST_PICTURE_SECONDS = 3
_NOTEBOOK_HEIGHT = 700


def in_server(settings: Settings) -> Explorer:
    """Return the explorer for the browser tab that is being opened."""
    document: Any = pn.state.curdoc
    loop = asyncio.get_running_loop()

    def in_one_message(action: Callable[[], None]) -> None:
        with set_curdoc(document), pn.io.hold(document):
            action()

    def schedule(action: Callable[[], None]) -> None:
        with suppress(RuntimeError, AttributeError):  # The tab has been closed.
            document.add_next_tick_callback(lambda: in_one_message(action))

    def post(action: Callable[[], None]) -> None:
        # Scheduled straight from another thread, it could be lost while the document is on hold.
        with suppress(RuntimeError):  # The server has ended.
            loop.call_soon_threadsafe(schedule, action)

    explorer = Explorer(settings, post)
    pn.state.on_session_destroyed(lambda _: explorer.session.close())
    return explorer


def in_notebook(settings: Settings) -> Explorer:
    """Return an explorer for a cell's output."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:  # In a plain script nothing is shown, so any thread will do.
        return Explorer(settings, lambda action: action(), height=_NOTEBOOK_HEIGHT)
    pn.extension(inline=True)
    waiting: deque[Callable[[], None]] = deque()
    is_shown = False

    def deliver() -> None:
        while waiting:
            waiting.popleft()()
            pn.io.push_notebook(explorer.layout)

    def post(action: Callable[[], None]) -> None:
        waiting.append(action)
        # What is sent before the browser listens is lost.
        if is_shown:
            loop.call_soon_threadsafe(deliver)

    def on_shown() -> None:
        nonlocal is_shown
        is_shown = True
        loop.call_soon_threadsafe(deliver)

    explorer = Explorer(settings, post, height=_NOTEBOOK_HEIGHT)
    explorer.controls.grid.on_shown = on_shown
    explorer.session.wait(_FIRST_PICTURE_SECONDS)
    deliver()
    return explorer
