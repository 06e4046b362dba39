"""Calling a user's function on a case."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from softdeep.regions import InputError
from softdeep.regions.scalars import shown


def on_case(function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
    """Return `function` of one case. A tuple is spread over the arguments if it needs several."""
    if not callable(function):
        raise InputError(f"{name} must be a function, got {shown(function)}")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return lambda case: function(*case) if isinstance(case, tuple) else function(case)
    except ValueError:  # Some built-in functions have no signature.
        pass
    return function


def as_predicate(function: Callable[..., Any]) -> Callable[[Any], bool]:
    """Return `function` as a test of one case. A failed ``assert`` in it counts as False."""
    call = on_case(function, "the predicate")

    def holds(case: Any) -> bool:
        try:
            answer = call(case)
        except AssertionError:
            return False
        # Taken as false, a forgotten `return` would refute anything.
        if not isinstance(answer, bool | np.bool_):
            raise InputError(f"the predicate must return True or False, got {shown(answer)}")
        return bool(answer)

    return holds
