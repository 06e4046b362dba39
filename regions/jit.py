"""How the kernels are compiled, cached and run on several cores.

Kernels lie in modules named ``*_kernel``. Importing one loads numba, so it is done only on use.
"""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from softdeep.files import COMPILING, report_progress

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

N_THREADS: int = numba.config.NUMBA_NUM_THREADS

# Kernels allocate nothing, so reference counting, which costs more than a pivot, is switched off.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}

_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SOURCES = b"".join(
    path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*_kernel.py"))
)
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def helper(function: F) -> F:
    """Compile a function that only other kernels call, in strict IEEE arithmetic."""
    return cast(F, numba.njit(forceinline=True, **_INTERNAL)(function))


def vectorised(function: F) -> F:
    """Compile a helper whose error bounds hold in any order of summation, which is then free."""
    return cast(F, numba.njit(fastmath={"reassoc", "contract"}, **_INTERNAL)(function))


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # numba notices a change to the function's own file, but not to the helpers that it inlines.
    function.__qualname__ += _VERSION
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writeable.
        compiled = numba.njit(**_OPTIONS)(function)

    def call(*arguments: Any) -> Any:
        if compiled.overloads:
            return compiled(*arguments)
        report_progress(COMPILING, 0.0)
        compiled.compile(tuple(numba.typeof(argument) for argument in arguments))
        report_progress(COMPILING, 1.0)
        return compiled(*arguments)

    return cast(F, call)


def in_parallel(function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> list[T]:
    """Return ``function(*job)`` for each job, running each on a thread of its own."""
    if len(jobs) == 1:
        return [function(*jobs[0])]
    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        others = [pool.submit(function, *job) for job in jobs[1:]]
        return [function(*jobs[0]), *(other.result() for other in others)]
