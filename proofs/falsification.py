"""`falsify`: look for a counterexample, and shrink it."""

import inspect
import numbers
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import Flaky, Unsatisfiable

from softdeep.files import InputError, shown, whole_number
from softdeep.proofs.targeting import Targeting, smaller, targeted

_MAX_SHRINKS = 100
# A round of shrinking costs about the cube of the parameters, so larger machines get fewer.
_SHRINKING_WORK = 800_000


@dataclass(frozen=True)
class Falsification:
    """What a search for a counterexample found. Finding none proves nothing.

    Attributes
    ----------
    counterexample
        The smallest failing case found, as the strategy drew it; None unless `refuted`.
    tried
        How many cases the predicate was asked about, up to the first that failed.
    best_score, best
        The highest score, and a case that has it; None without a score.
    """

    refuted: bool
    counterexample: Any
    tried: int
    best_score: float | None
    best: Any = field(repr=False)

    def __bool__(self) -> bool:
        return self.refuted


def falsify(
    predicate: Callable[..., object],
    strategy: st.SearchStrategy[Any],
    *,
    score: Callable[..., float] | None = None,
    examples: int = 500,
    seed: int = 0,
) -> Falsification:
    """Look among up to `examples` draws of `strategy` for a case on which `predicate` is False.

    Parameters
    ----------
    predicate
        Takes a case, and returns True or False. If it needs several arguments, a tuple is spread
        over them. A failed ``assert`` counts as False, and any other error is passed on.
    strategy
        Any hypothesis strategy.
    score
        Takes a case, and returns a number that is higher nearer to a counterexample. Hypothesis
        then climbs it, and `strategies.machines` also draws at and around the machines with the
        most regions known. Random machines hardly ever come near those.
    examples, seed
        How many cases to draw at most, and their seed.

    Returns
    -------
    Falsification
        True if a counterexample was found.

    Examples
    --------
    >>> from softdeep.proofs import strategies
    >>> from softdeep.regions import Architecture, count_regions
    >>> def count(machine):
    ...     return count_regions(machine).value
    >>> machines = strategies.machines(Architecture((1, 2, 2), "sdbm"))
    >>> count(falsify(lambda m: count(m) <= 9, machines, score=count).counterexample)
    10
    """
    if not isinstance(strategy, st.SearchStrategy):
        raise InputError(
            "expected a hypothesis strategy, such as strategies.machines(architecture), "
            f"got {shown(strategy)}"
        )
    examples, seed = whole_number(examples, "examples", least=1), whole_number(seed, "seed")
    runs = _Runs(as_predicate(predicate), None if score is None else on_case(score, "score"))
    try:
        runs.run(strategy, examples, seed)
    except Unsatisfiable:
        raise InputError("every case was rejected, by the strategy or by assume()") from None
    n_parameters = len(runs.failing_start[1]) if runs.failing_start else 1
    for _ in range(min(_MAX_SHRINKS, _SHRINKING_WORK // n_parameters**3 + 1)):
        # Hypothesis shrinks such a machine towards its start. Only this shrinks it towards zero.
        if (start := runs.failing_start) is None or not (closer := smaller(start[1])):
            break
        runs.targeting = Targeting(forced=(start[0], closer))
        with suppress(Unsatisfiable):
            runs.run(strategy, 2 * len(closer), seed)
        if runs.failing_start == start:
            break
    return Falsification(runs.refuted, runs.failing, runs.tried, runs.best_score, runs.best)


class _Refuted(Exception):
    """Makes hypothesis stop and shrink."""


class _Runs:
    """Runs of hypothesis, and the last failing case, which is the smallest."""

    def __init__(self, holds: Callable[[Any], bool], score: Callable[[Any], Any] | None) -> None:
        self._holds, self._score = holds, score
        self.targeting = None if score is None else Targeting()
        self.refuted, self.tried = False, 0
        self.failing: Any = None
        self.failing_start: Any = None
        self.best: Any = None
        self.best_score: float | None = None

    def run(self, strategy: st.SearchStrategy[Any], examples: int, seed: int) -> None:
        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate, Phase.target, Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @hypothesis.given(st.builds(self._forget).flatmap(lambda _: strategy))
        def predicate_holds(case: Any) -> None:
            self._try(case)

        try:
            with targeted(self.targeting):
                predicate_holds()
        except _Refuted:
            # Not `suppress`: from Python 3.12 on, that also empties the group that Flaky is.
            pass
        except Flaky:
            raise InputError(
                "the predicate or the strategy gave different answers on one case", "seed it"
            ) from None

    def _forget(self) -> None:
        if self.targeting:
            self.targeting.drawn = None

    def _try(self, case: Any) -> None:
        holds = self._holds(case)
        self.tried += not self.refuted
        if self._score is not None and not self.refuted:
            self._rate(case, self._score(case))
        if not holds:
            self.refuted, self.failing = True, case
            self.failing_start = self.targeting and self.targeting.drawn
            raise _Refuted

    def _rate(self, case: Any, value: Any) -> None:
        is_number: bool = isinstance(value, numbers.Real)
        if not is_number or not -1e308 < value < 1e308:
            raise InputError(f"score must return a finite number, got {shown(value)}")
        hypothesis.target(float(value))
        if self.best_score is None or self.best_score < value:
            self.best_score, self.best = value, case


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
