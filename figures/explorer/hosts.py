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
from softdeep.figures.explorer.work.worker import Post

# A quick first picture goes into the cell's output, and so into the saved notebook.
_FIRST_PICTURE_SECONDS = 3
_NOTEBOOK_HEIGHT = 700


class _Mailbox:
    """Takes actions from any thread, and hands them to `send` on the loop's once it is `open`.

    A change is lost if it is made after the browser has fetched the page and before it listens.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, send: Post) -> None:
        self._loop, self._send, self._is_open = loop, send, False
        self._waiting: deque[Callable[[], None]] = deque()

    def post(self, action: Callable[[], None]) -> None:
        self._waiting.append(action)
        self._wake()

    def open(self) -> None:
        self._is_open = True
        self._wake()

    def deliver(self) -> None:
        while self._waiting:
            self._send(self._waiting.popleft())

    def _wake(self) -> None:
        if self._is_open:
            with suppress(RuntimeError):  # The loop has ended.
                self._loop.call_soon_threadsafe(self.deliver)


def in_server(settings: Settings) -> Explorer:
    """Return the explorer for the browser tab that is being opened."""
    document: Any = pn.state.curdoc

    def in_one_message(action: Callable[[], None]) -> None:
        with set_curdoc(document), pn.io.hold(document):
            action()

    def schedule(action: Callable[[], None]) -> None:
        with suppress(RuntimeError, AttributeError):  # The tab has been closed.
            document.add_next_tick_callback(lambda: in_one_message(action))

    mailbox = _Mailbox(asyncio.get_running_loop(), schedule)
    explorer = Explorer(settings, mailbox.post)
    pn.state.onload(mailbox.open)
    pn.state.on_session_destroyed(lambda _: explorer.session.close())
    return explorer


def in_notebook(settings: Settings) -> Explorer:
    """Return an explorer for a cell's output."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:  # In a plain script nothing is shown, so any thread will do.
        return Explorer(settings, lambda action: action(), height=_NOTEBOOK_HEIGHT)
    pn.extension(inline=True)

    def push(action: Callable[[], None]) -> None:
        action()
        pn.io.push_notebook(explorer.layout)

    mailbox = _Mailbox(loop, push)
    explorer = Explorer(settings, mailbox.post, height=_NOTEBOOK_HEIGHT)
    explorer.controls.grid.on_shown = mailbox.open
    explorer.session.wait(_FIRST_PICTURE_SECONDS)
    mailbox.deliver()
    return explorer
