"""Serves the explorer to this computer alone."""

import asyncio
import signal
from collections.abc import Callable

import panel as pn

from softdeep.figures.explorer.page import Explorer
from softdeep.figures.explorer.settings import Settings
from softdeep.regions import InputError

ADDRESS = "127.0.0.1"
# Uploads arrive in base 64, so this lets through a file of 150 MB.
_MAX_MESSAGE_BYTES = 205_000_000


def serve(settings: Settings, port: int, on_start: Callable[[str], None]) -> None:
    """Serve until interrupted, on a free port if `port` is 0. `on_start` gets the page's address."""
    asyncio.run(_serve(settings, port, on_start))


async def _serve(settings: Settings, port: int, on_start: Callable[[str], None]) -> None:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        server = pn.serve(
            lambda: Explorer(settings),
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
    # Panel's own handler would stop the loop under our feet; Ctrl-C should end this like any command.
    signal.signal(signal.SIGINT, interrupt)
    server.start()
    on_start(f"http://{ADDRESS}:{server.port}/")
    await asyncio.Event().wait()
