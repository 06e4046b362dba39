"""Tasks that go wrong, in a module that a worker process can import quickly."""

import os
from pathlib import Path


def perform(task):
    """Die on repeat 1 every time, and on repeat 2 only the first time."""
    from softdeep.sweep.jobs import Outcome

    mark = Path(task.values["folder"]) / "died"
    if task.repeat == 1 or (task.repeat == 2 and not mark.exists()):
        if task.repeat == 2:
            mark.touch()
        os._exit(7)
    return Outcome({"repeat": task.repeat})
