"""Tasks on processes of this computer.

When a process dies, the standard pools fail every task or hang. Here its task alone runs again.
"""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from softdeep.proofs.sweep.jobs import Outcome, Task

MAX_TRIES = 3


def available_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_processes(
    perform: Callable[[Task], Outcome], tasks: list[Task], n_workers: int
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome as it ends. Closing the generator ends the processes."""
    waiting, tries = deque(tasks), Counter[str]()
    busy: dict[object, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < n_workers:
                worker = _Worker(perform, max(1, available_cores() // min(n_workers, len(tasks))))
                busy[worker.connection] = worker
                worker.give(waiting.popleft())
            for connection in wait([worker.connection for worker in busy.values()]):
                worker = busy[connection]
                task, outcome = worker.task, worker.outcome()
                if outcome is not None and waiting:
                    worker.give(waiting.popleft())
                else:
                    busy.pop(connection).end()
                tries[task.name] += 1
                if outcome is None and tries[task.name] < MAX_TRIES:
                    waiting.append(task)
                else:
                    yield task, outcome or worker.obituary()
    finally:
        for worker in busy.values():
            worker.end()


class _Worker:
    task: Task

    def __init__(self, perform: Callable[[Task], Outcome], n_threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(perform, theirs, n_threads))
        self._process.daemon = True
        with _deaf_to_ctrl_c():
            self._process.start()
        theirs.close()

    def give(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # If it has died, `outcome` will tell.
            self.connection.send(task)

    def outcome(self) -> Outcome | None:
        try:
            outcome: Outcome = self.connection.recv()
        except (EOFError, OSError):
            self._process.join(1)
            return None
        return outcome

    def obituary(self) -> Outcome:
        status = self._process.exitcode
        cause = "; the memory may have run out" * (status == -9)
        return Outcome(error=f"its process died {MAX_TRIES} times, with status {status}{cause}")

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Let a new process inherit that Ctrl-C is held back, as its imports take a second."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(perform: Callable[[Task], Outcome], connection: Connection, n_threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.setdefault("NUMBA_NUM_THREADS", str(n_threads))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            connection.send(perform(connection.recv()))


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
