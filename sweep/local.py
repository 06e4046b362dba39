"""Tasks on processes of this computer. When a process dies, its task alone runs again."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

from pebble import ProcessExpired, ProcessPool

from softdeep.sweep.jobs import Outcome, Task

MAX_TRIES = 3
# Windows waits for 63 handles at most, of which a pool may need two for itself.
MAX_WINDOWS_WORKERS = 61


def available_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_processes(
    perform: Callable[[Task], Outcome], tasks: list[Task], n_workers: int
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome as it ends. Closing the generator ends the processes."""
    size, waiting = _pool_size(n_workers, len(tasks)), deque((task, 1) for task in tasks)
    threads, running = max(1, available_cores() // size), dict[Any, tuple[Task, int]]()
    pool: Any = ProcessPool(size, 0, _prepare, [threads], multiprocessing.get_context("spawn"))
    try:
        while waiting or running:
            with _holding_ctrl_c():
                while waiting and len(running) < 2 * size:
                    running[pool.schedule(perform, [waiting[0][0]])] = waiting[0]
                    waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (task, tries), error = running.pop(future), future.exception()
                if not isinstance(error, ProcessExpired):
                    yield task, future.result()
                elif tries < MAX_TRIES:
                    waiting.append((task, tries + 1))
                else:
                    died = f"its process died {tries} times, with status {error.exitcode}"
                    cause = "; the memory may have run out" * (error.exitcode == -9)
                    yield task, Outcome(error=died + cause)
    finally:
        pool.stop()
        pool.join()


def _pool_size(n_workers: int, n_tasks: int) -> int:
    most = MAX_WINDOWS_WORKERS if sys.platform == "win32" else n_workers
    return max(1, min(n_workers, n_tasks, most))


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Let the pool's processes inherit that Ctrl-C is held back, as their imports take a second."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(n_threads: int) -> None:
    os.environ.setdefault("NUMBA_NUM_THREADS", str(n_threads))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
