"""What a check returns."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

# From the strongest support to the weakest.
KINDS = {
    "symbolic": "algebra that sympy verified, for symbolic sizes or weights",
    "certified": "particular machines, whose counts a stand-alone checker verified",
    "exhaustive": "every case up to a stated size",
    "sampled": "random cases, which prove nothing about the others",
    "observed": "figures from an experiment, which settle nothing",
    "prose": "an argument in words, which no program checked",
    "counterexample": "a case against the statement as printed, recomputed on every run",
}


@dataclass(frozen=True)
class Line:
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
        ``"symbolic"``, ``"certified"``, ``"exhaustive"``, ``"sampled"``, ``"observed"``,
        ``"prose"`` or ``"counterexample"``.
    cases
        How many cases, or steps of a derivation, were tried.
    detail
        The figures behind the outcome, or the smallest case on which the check failed.
    leaves_open
        Whether the check ended undecided, as when two bounds do not meet or it raised an error.
    """

    kind: str
    description: str
    passed: bool
    cases: int
    detail: str = ""
    derivation: tuple[Line, ...] = ()
    leaves_open: bool = False

    @property
    def outcome(self) -> str:
        """A word for people to read."""
        if not self.passed:
            return "failed"
        if self.leaves_open:
            return "undecided"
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
