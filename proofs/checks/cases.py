"""Checks that try cases."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs.checks.evidence import Evidence
from softdeep.proofs.conjectures.falsify import falsify
from softdeep.proofs.conjectures.predicates import as_predicate
from softdeep.regions import Machine
from softdeep.regions.formats.machine_json import to_json


@dataclass(frozen=True)
class Sampled:
    """A hypothesis property: `holds` is true of every case that the strategy `cases` draws.

    The arguments are those of `falsify`.
    """

    kind: ClassVar[str] = "sampled"
    description: str
    cases: st.SearchStrategy[Any]
    holds: Callable[..., object]
    score: Callable[..., float] | None = None

    def run(self, examples: int, seed: int) -> Evidence:
        """Look for a failing case, and shrink it."""
        found = falsify(self.holds, self.cases, score=self.score, examples=examples, seed=seed)
        if found.refuted:
            detail = _failure(found.counterexample)
        else:
            detail = "" if self.score is None else f"best score {found.best_score}"
        return Evidence(self.kind, self.description, not found.refuted, found.tried, detail)


@dataclass(frozen=True)
class Exhaustive:
    """`holds` is true of every one of a finite list of cases.

    A tuple is spread over the arguments if `holds` needs several.
    """

    kind: ClassVar[str] = "exhaustive"
    description: str
    cases: Iterable[Any]
    holds: Callable[..., object]

    def __post_init__(self) -> None:
        # An iterator would be empty on the second run.
        object.__setattr__(self, "cases", tuple(self.cases))

    def run(self, examples: int, seed: int) -> Evidence:
        """Try the cases in order."""
        holds, tried = as_predicate(self.holds), 0
        for tried, case in enumerate(self.cases, start=1):
            if not holds(case):
                return Evidence(self.kind, self.description, False, tried, _failure(case))
        if not tried:
            raise regions.InputError("there are no cases to try")
        return Evidence(self.kind, self.description, True, tried)


@dataclass(frozen=True)
class Certified:
    """Each machine that `instances` yields has the count that comes with it.

    The counter must find that number, and the stand-alone checker must accept a certificate of it.
    `domain` is ``"space"`` or ``"box"``.
    """

    kind: ClassVar[str] = "certified"
    description: str
    instances: Callable[[], Iterable[tuple[Machine, int]]]
    domain: str = "space"

    def run(self, examples: int, seed: int) -> Evidence:
        """Count each machine, and write and check its certificate."""
        tried = 0
        with tempfile.TemporaryDirectory() as scratch:
            for tried, (machine, claimed) in enumerate(self.instances(), start=1):
                count: int | None = regions.count_regions(machine, self.domain).value
                if count == claimed:
                    path = Path(scratch, "certificate.json")
                    regions.write_certificate(machine, path, self.domain)
                    count = regions.check_certificate(path).count
                if count != claimed:
                    detail = f"{_failure(machine)}: the count is {count}, and not {claimed}"
                    return Evidence(self.kind, self.description, False, tried, detail)
        if not tried:
            raise regions.InputError("there are no machines to certify")
        return Evidence(self.kind, self.description, True, tried)


@dataclass(frozen=True)
class Counterexample:
    """A case against a statement as printed. `compute` says if it stands, and gives its figures."""

    kind: ClassVar[str] = "counterexample"
    description: str
    compute: Callable[[], tuple[bool, str]]

    def run(self, examples: int, seed: int) -> Evidence:
        """Recompute the case."""
        stands, figures = self.compute()
        return Evidence(self.kind, self.description, bool(stands), 1, str(figures))


@dataclass(frozen=True)
class Observed:
    """An experiment. `compute` says if it came out as described, and gives its figures."""

    kind: ClassVar[str] = "observed"
    description: str
    compute: Callable[[], tuple[bool, str]]

    def run(self, examples: int, seed: int) -> Evidence:
        """Repeat the experiment."""
        agrees, figures = self.compute()
        return Evidence(self.kind, self.description, bool(agrees), 1, figures, leaves_open=True)


@dataclass(frozen=True)
class Bracketed:
    """A maximum lies between a certified count and a bound. It is open until they meet."""

    kind: ClassVar[str] = "certified"
    description: str
    best: Callable[[], regions.SearchResult]

    def run(self, examples: int, seed: int) -> Evidence:
        """Certify the machine, and compare its count with the bound."""
        best = self.best()
        below = Certified(self.description, lambda: [(best.machine, best.count)]).run(1, seed)
        if not below.passed:
            return below
        bound = regions.upper_bound(best.architecture)
        detail = f"at least {best.count}, and at most {bound} ({bound.source})"
        passed, is_open = best.count <= bound, best.count < bound
        return Evidence(self.kind, self.description, passed, 1, detail, leaves_open=is_open)


def _failure(case: Any) -> str:
    return f"fails on {_spelled(case)}"


def _spelled(value: Any) -> str:
    if isinstance(value, Machine):
        return " ".join(to_json(value).split())
    value = getattr(value, "tolist", lambda: value)()
    return f"({', '.join(map(_spelled, value))})" if isinstance(value, tuple | list) else str(value)
