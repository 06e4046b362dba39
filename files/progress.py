"""Progress of long computations, for whoever wants to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

COMPILING = "compiling (first run only)"

_listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


@contextmanager
def watch_progress(listener: Callable[[str, float], None]) -> Iterator[None]:
    """Call ``listener(stage, fraction)`` from long computations inside the ``with`` block.

    Parameters
    ----------
    listener
        Gets a phrase for people to read, and a fraction from 0 to 1 within that stage.

    Returns
    -------
    context manager
        It gives no value.

    Examples
    --------
    >>> from softdeep import regions
    >>> seen = []
    >>> with watch_progress(lambda stage, fraction: seen.append(fraction)):
    ...     _ = regions.log_partition(regions.gbm(3))
    >>> seen[-1]
    1.0
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(stage: str, fraction: float) -> None:
    """Tell the listener, if there is one, how far `stage` has come."""
    listener = _listener.get()
    if listener is not None:
        listener(stage, fraction)
