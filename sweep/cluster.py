"""Tasks on a Dask cluster that is already running."""

import logging
import re
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from softdeep.files import InputError, library, report_progress, shown
from softdeep.sweep.jobs import Outcome, Task

CONNECT_SECONDS = 10

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}", re.ASCII)
_DIED = "its worker died each time; the memory may have run out"
_WAITING = "waiting for the cluster to have a worker"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`, whose workers have this release of softdeep."""
    if not _ADDRESS.fullmatch(address) or int(address.rpartition(":")[2]) > 65535:
        raise InputError(f"a scheduler's address is like tcp://HOST:8786, got {shown(address)}")
    distributed = library("distributed", "a Dask cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        _n_threads(client)
        _check_versions(client)
        yield client
    except (CancelledError, OSError):
        raise InputError(
            f"the scheduler at {address} was lost", "run the sweep again to resume"
        ) from None
    finally:
        # Closing cancels Dask's attempt to reconnect, which it would log with a traceback.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            client.close(timeout=2)
        finally:
            log.disabled = was_disabled


def _check_versions(client: Any) -> None:
    ours = version("softdeep")
    try:
        found = {"the scheduler": client.run_on_scheduler(version, "softdeep")}
        found |= client.run(version, "softdeep")
    except PackageNotFoundError:
        raise InputError("softdeep must be installed for the scheduler and every worker") from None
    for place, theirs in found.items():
        if theirs != ours:
            raise InputError(
                f"{place} has softdeep {theirs}, and this is {ours}", "use one release"
            )


def on_cluster(
    perform: Callable[[Task], Outcome], tasks: list[Task], client: Any
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome as it ends. Dask runs those of a lost worker again."""
    suspects = []
    for task, outcome in _attempts(perform, tasks, client):
        if outcome is None:
            suspects.append(task)
        else:
            yield task, outcome
    # Dask blames a death on every task that the worker held, so each suspect gets a turn alone.
    for suspect in suspects:
        for task, outcome in _attempts(perform, [suspect], client):
            yield task, outcome or Outcome(error=_DIED)


def _attempts(
    perform: Callable[[Task], Outcome], tasks: list[Task], client: Any
) -> Iterator[tuple[Task, Outcome | None]]:
    """Yield each task with its outcome, or with None if too many workers died while holding it."""
    distributed = library("distributed", "a Dask cluster")
    waiting = deque(tasks)
    running: dict[str, tuple[Any, Task]] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    while waiting or running:
        # Each task carries its data, so only enough are sent to keep every thread busy.
        room = 2 * _n_threads(client) + 4 if waiting or finished.empty() else 0
        while waiting and len(running) < room:
            task = waiting.popleft()
            future = client.submit(partial(perform, task), key=f"softdeep-{uuid4().hex}")
            running[future.key] = future, task
            future.add_done_callback(finished.put)
        try:
            future, task = running.pop(finished.get(timeout=2).key)
        except Empty:
            continue
        try:
            outcome = future.result()
        except distributed.KilledWorker:
            outcome = None
        except (CancelledError, OSError):
            raise
        except Exception as error:
            outcome = Outcome(error=f"{type(error).__name__}: {error}")
        yield task, outcome


def _n_threads(client: Any) -> int:
    """Return the cluster's threads, once it has any."""
    while True:
        if client.status != "running":
            raise OSError("the connection was closed")
        if total := sum(client.nthreads().values()):
            report_progress(_WAITING, 1.0)
            return int(total)
        report_progress(_WAITING, 0.0)
        time.sleep(0.2)
