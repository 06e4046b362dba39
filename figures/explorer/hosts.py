"""The explorer in a server, for this computer alone, and in a notebook."""

import asyncio
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import panel as pn
from panel.io.state import set_curdoc
from tornado.websocket import WebSocketClosedError

from softdeep.figures.explorer.page.layout import Explorer
from softdeep.figures.explorer.work.state import PageState
from softdeep.figures.explorer.work.worker import Post
from softdeep.files import InputError, Numbers, remedy
from softdeep.regions import Machine

# A quick first picture goes into the cell's output, and so into the saved notebook.
_FIRST_PICTURE_SECONDS = 3
_NOTEBOOK_HEIGHT = 700
ADDRESS = "127.0.0.1"
# Uploads arrive in base 64, so this lets through a file of 150 MB.
_MAX_MESSAGE_BYTES = 205_000_000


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


def in_server(settings: PageState) -> Explorer:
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


def in_notebook(settings: PageState) -> Explorer:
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


def serve(
    machine: Machine | None, data: Numbers, port: int, on_start: Callable[[str], None]
) -> None:
    """Serve until interrupted, on a free port if `port` is 0. `on_start` gets the address."""
    asyncio.run(_serve(PageState.of(machine, data), port, on_start))


async def _serve(settings: PageState, port: int, on_start: Callable[[str], None]) -> None:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        server = pn.serve(
            lambda: in_server(settings),
            address=ADDRESS,
            port=port,
            title="softdeep explorer",
            show=False,
            start=False,
            verbose=False,
            location=False,
            websocket_max_message_size=_MAX_MESSAGE_BYTES,
        )
    except OSError as error:
        reason = error.strerror or error
        raise InputError(
            f"cannot serve on port {port}: {reason}", remedy("leave out {}", ("port", None))
        ) from None
    # Panel's own handler would stop the loop mid-task; Ctrl-C should end this like any command.
    signal.signal(signal.SIGINT, interrupt)
    asyncio.get_running_loop().set_exception_handler(_unless_tab_closed)
    server.start()
    on_start(f"http://{ADDRESS}:{server.port}/")
    await asyncio.Event().wait()


def _unless_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)
