"""Ways to check a statement by computation. Each says what kind of evidence it gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from softdeep.regions import Machine
from softdeep.regions.formats.machine_json import to_json


@dataclass(frozen=True)
class Evidence:
    """The outcome of one check.

    Attributes
    ----------
    kind
        ``"sampled"``, ``"exhaustive"`` (every case up to a size) or ``"counterexample"``. None of
        the first two is a proof for all sizes.
    cases
        How many cases were tried.
    detail
        The figures behind a counterexample, or the smallest case on which the check failed.
    """

    kind: str
    description: str
    passed: bool
    cases: int
    detail: str = ""


class Check(Protocol):
    """Something that can be run to give evidence."""

    def run(self, examples: int, seed: int) -> Evidence:
        """Return the outcome; only sampled checks depend on the arguments."""


@dataclass(frozen=True)
class Sampled:
    """A hypothesis property: `holds` is true of every tuple of arguments that `cases` draws."""

    description: str
    cases: st.SearchStrategy[tuple[Any, ...]]
    holds: Callable[..., bool]

    def run(self, examples: int, seed: int) -> Evidence:
        """Look for a failing case, and shrink it."""
        tried = 0

        def fails(case: tuple[Any, ...]) -> bool:
            nonlocal tried
            tried += 1
            return not self.holds(*case)

        options = settings(
            max_examples=examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate, Phase.shrink],
            suppress_health_check=list(HealthCheck),
        )
        try:
            case = find(self.cases, fails, settings=options, random=Random(seed))
        except NoSuchExample:
            return Evidence("sampled", self.description, True, tried)
        return Evidence("sampled", self.description, False, tried, _failure(case))


@dataclass(frozen=True)
class Exhaustive:
    """`holds` is true of every one of a finite list of tuples of arguments."""

    description: str
    cases: Iterable[tuple[Any, ...]]
    holds: Callable[..., bool]

    def run(self, examples: int, seed: int) -> Evidence:
        """Try the cases in order."""
        tried = 0
        for tried, case in enumerate(self.cases, start=1):
            if not self.holds(*case):
                return Evidence("exhaustive", self.description, False, tried, _failure(case))
        return Evidence("exhaustive", self.description, tried > 0, tried)


@dataclass(frozen=True)
class Counterexample:
    """A case against a statement as printed. `compute` says if it stands, and gives its figures."""

    description: str
    compute: Callable[[], tuple[bool, str]]

    def run(self, examples: int, seed: int) -> Evidence:
        """Recompute the case."""
        stands, figures = self.compute()
        return Evidence("counterexample", self.description, stands, 1, figures)


def _failure(case: tuple[Any, ...]) -> str:
    return "fails on " + ", ".join(map(_spelled, case))


def _spelled(value: Any) -> str:
    if isinstance(value, Machine):
        return " ".join(to_json(value).split())
    return f"({', '.join(map(_spelled, value))})" if isinstance(value, tuple | list) else str(value)
