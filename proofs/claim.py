"""A claim, and the verdict that its checks give."""

from dataclasses import dataclass

from softdeep.proofs.checks import Check, Evidence


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement from a paper, in our own words, with the checks that bear on it.

    Attributes
    ----------
    recorded
        The verdict that the checks are expected to give.
    correction
        What must change in the statement as printed. The checks that are no counterexamples are
        then checks of the corrected statement.
    """

    id: str
    source: str
    title: str
    statement: str
    domain: str = "space"
    recorded: str
    correction: str = ""
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Verification:
    """The evidence from one run of a claim's checks."""

    claim: Claim
    evidence: tuple[Evidence, ...]

    @property
    def verdict(self) -> str:
        """``"holds"``, ``"corrected"``, ``"refuted"`` or ``"open"``, from this evidence alone."""
        against = any(e.passed for e in self.evidence if e.kind == "counterexample")
        support = [e.passed for e in self.evidence if e.kind != "counterexample"]
        if not all(support) or (against and not support):
            return "refuted"
        return "corrected" if against else "holds" if support else "open"

    @property
    def passed(self) -> bool:
        """Whether every check came out as expected, and gave the recorded verdict."""
        return self.verdict == self.claim.recorded and all(e.passed for e in self.evidence)
