"""Serves the explorer to this computer alone."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any

import panel as pn
from tornado.websocket import WebSocketClosedError

from softdeep.figures.explorer.hosts import in_server
from softdeep.figures.explorer.work.settings import Settings
from softdeep.regions import InputError

ADDRESS = "127.0.0.1"
# Uploads arrive in base 64, so this lets through a file of 150 MB.
_MAX_MESSAGE_BYTES = 205_000_000


def serve(settings: Settings, port: int, on_start: Callable[[str], None]) -> None:
    """Serve until interrupted, on a free port if `port` is 0. `on_start` gets the address."""
    asyncio.run(_serve(settings, port, on_start))


async def _serve(settings: Settings, port: int, on_start: Callable[[str], None]) -> None:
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
        raise InputError(f"cannot serve on port {port}: {reason}; leave out --port") from None
    # Panel's own handler would stop the loop mid-task; Ctrl-C should end this like any command.
    signal.signal(signal.SIGINT, interrupt)
    asyncio.get_running_loop().set_exception_handler(_unless_tab_closed)
    server.start()
    on_start(f"http://{ADDRESS}:{server.port}/")
    await asyncio.Event().wait()


def _unless_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)
