"""What a worker does with a task, on this computer or on a cluster."""

import time
from dataclasses import replace

from softdeep.proofs.sweep.jobs import JOBS, Outcome, Task
from softdeep.regions import SoftdeepError
from softdeep.regions.optional import library


def perform(task: Task) -> Outcome:
    """Run a task. Whatever goes wrong in it becomes its outcome."""
    start = time.perf_counter()
    try:
        # BLAS adds in another order on more threads, which would make results depend on them.
        with library("threadpoolctl", "a sweep").threadpool_limits(1):
            outcome = JOBS[task.job].run(task)
    except SoftdeepError as error:
        outcome = Outcome(error=str(error))
    except Exception as error:
        outcome = Outcome(error=f"{type(error).__name__}: {error}")
    return replace(outcome, seconds=round(time.perf_counter() - start, 3))
