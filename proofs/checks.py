"""Ways to check a statement. Each says what kind of evidence it gives."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, runtime_checkable

from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs.falsification import as_predicate, falsify
from softdeep.regions import Machine
from softdeep.regions.certificates import certify, check_certifiable
from softdeep.regions.formats import to_json

# From the strongest support to the weakest.
KINDS = {
    "formal": "a theorem in Lean, which is passed only if Lean checked it in this run",
    "symbolic": "algebra that sympy verified, for symbolic sizes or weights",
    "certified": "particular machines, whose counts a stand-alone checker verified",
    "exhaustive": "every case up to a stated size",
    "sampled": "random cases, which prove nothing about the others",
    "observed": "figures from an experiment, which settle nothing",
    "prose": "an argument in words, which no program checked",
    "counterexample": "a case against the statement as printed, recomputed on every run",
}


@dataclass(frozen=True)
class DerivationLine:
    """One line of a derivation: its reason, and its formula as plain text and as LaTeX."""

    reason: str
    text: str
    latex: str


@dataclass(frozen=True)
class Evidence:
    """The outcome of one check.

    Attributes
    ----------
    kind
        ``"formal"``, ``"symbolic"``, ``"certified"``, ``"exhaustive"``, ``"sampled"``,
        ``"observed"``, ``"prose"`` or ``"counterexample"``.
    passed
        False if the check failed. `outcome` also says whether it ran.
    cases
        How many cases, steps of a derivation or theorems were tried.
    detail
        The figures behind the outcome, or the smallest case on which the check failed.
    leaves_open
        Whether the check ended undecided, as when two bounds do not meet or it raised an error.
    statement
        The Lean statements of formal evidence, with a blank line between two.
    """

    kind: str
    description: str
    passed: bool
    cases: int
    detail: str = ""
    derivation: tuple[DerivationLine, ...] = ()
    leaves_open: bool = False
    statement: str = ""

    @property
    def outcome(self) -> str:
        """``"passed"``, ``"failed"``, ``"undecided"``, or one of three special cases.

        A counterexample ``"stands"``, prose is ``"not checked"``, and without Lean a theorem is
        ``"not rechecked"``.
        """
        if not self.passed:
            return "failed"
        if self.leaves_open:
            return "undecided"
        if self.kind == "formal" and not self.cases:
            return "not rechecked"
        return {"counterexample": "stands", "prose": "not checked"}.get(self.kind, "passed")


@runtime_checkable
class Check(Protocol):
    """Something that can be run to give evidence."""

    kind: ClassVar[str]

    @property
    def description(self) -> str:
        """What is checked, in a sentence."""

    def run(self, examples: int, seed: int) -> Evidence:
        """Return the outcome; only sampled checks depend on the arguments."""


@dataclass(frozen=True)
class Argued:
    """An argument in words. It is shown with the evidence, and has no effect on the verdict."""

    kind: ClassVar[str] = "prose"
    description: str

    def run(self, examples: int, seed: int) -> Evidence:
        """Return the argument."""
        return Evidence(self.kind, self.description, True, 0)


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
        check_certifiable(self.domain)
        tried = 0
        with tempfile.TemporaryDirectory() as scratch:
            for tried, (machine, claimed) in enumerate(self.instances(), start=1):
                counted = regions.count_regions(machine, self.domain)
                count: int | None = counted.value
                if count == claimed:
                    certify(counted, path := Path(scratch, "certificate.json"))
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


Line = DerivationLine  # Its name in the first release's pickles.
