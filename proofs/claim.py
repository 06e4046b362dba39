"""A claim, and the verdict that its checks give."""

from dataclasses import dataclass, replace

from softdeep.files import InputError, shown
from softdeep.proofs.checks import KINDS, Check, Evidence

VERDICTS = {
    "holds": "every check passed",
    "corrected": "a counterexample stands, and the corrected statement passed its checks",
    "refuted": "a counterexample stands with nothing in the statement's place, or a check failed",
    "open": "bounds do not meet, a search fell short, no check ran, or only an experiment",
}
_NOT_RUN = ("not checked", "not rechecked")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, with the checks that bear on it.

    Attributes
    ----------
    hypotheses
        What the statement assumes, a phrase each.
    recorded
        The verdict that the checks are expected to give.
    correction
        What must change in the statement as printed. The checks that are no counterexamples are
        then checks of the corrected statement.

    Examples
    --------
    >>> from softdeep.proofs import Exhaustive, verify
    >>> from softdeep.regions import count_regions, gbm
    >>> doubles = Exhaustive("L ≤ 5", range(6), lambda n: count_regions(gbm(n)).value == 2**n)
    >>> verify(Claim(id="mine", statement="gBM(L) has 2^L regions.", checks=[doubles])).verdict
    'holds'
    """

    id: str
    statement: str
    checks: tuple[Check, ...] | list[Check]
    source: str = ""
    title: str = ""
    hypotheses: tuple[str, ...] | list[str] = ()
    domain: str = "space"
    recorded: str = "holds"
    correction: str = ""

    def __post_init__(self) -> None:
        for name in ("id", "statement", "source", "title", "domain", "recorded", "correction"):
            if not isinstance(value := getattr(self, name), str):
                raise InputError(f"a claim's {name} must be text, got {shown(value)}")
        if self.recorded not in VERDICTS:
            raise InputError(
                f"recorded must be one of {', '.join(VERDICTS)}, got {shown(self.recorded)}"
            )
        for name, kind, what in (("checks", Check, "checks"), ("hypotheses", str, "phrases")):
            values = getattr(self, name)
            if not isinstance(values, tuple | list) or not all(isinstance(v, kind) for v in values):
                raise InputError(f"a claim's {name} must be a list of {what}, got {shown(values)}")
            object.__setattr__(self, name, tuple(values))
        object.__setattr__(self, "title", self.title or self.statement)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of evidence that the checks give, the strongest first."""
        return tuple(kind for kind in KINDS if any(check.kind == kind for check in self.checks))


@dataclass(frozen=True)
class Verification:
    """The evidence from one run of a claim's checks."""

    claim: Claim
    evidence: tuple[Evidence, ...]

    @property
    def verdict(self) -> str:
        """``"holds"``, ``"corrected"``, ``"refuted"`` or ``"open"``, from this evidence alone."""
        decided = [e for e in self.evidence if e.outcome not in _NOT_RUN and not e.leaves_open]
        against = any(e.passed for e in decided if e.kind == "counterexample")
        support = [e.passed for e in decided if e.kind != "counterexample"]
        if not all(support) or (against and not support and not self._awaits_lean):
            return "refuted"
        if not support or any(e.leaves_open for e in self.evidence):
            return "open"
        return "corrected" if against else "holds"

    @property
    def caveat(self) -> str:
        """What to read beside the verdict: how far a search or, without a proof, sampling got."""
        is_proved = any(e.kind == "formal" and e.outcome == "passed" for e in self.evidence)
        is_moot = is_proved or self.verdict == "refuted"
        said = (e.caveat for e in self.evidence if not (e.passed and is_moot))
        return "; ".join(dict.fromkeys(filter(None, said)))

    @property
    def passed(self) -> bool:
        """Whether the checks gave the recorded verdict, and none failed unexpectedly.

        A claim that is open only because Lean is missing has not failed.
        """
        if self._awaits_lean:
            proved = (replace(e, cases=1) if e.kind == "formal" else e for e in self.evidence)
            return Verification(self.claim, tuple(proved)).passed
        # A claim that is recorded as refuted may be so by a check that fails.
        expected = self.claim.recorded == "refuted"
        return self.verdict == self.claim.recorded and all(
            e.passed
            or e.outcome == "not attained"
            or (expected and e.kind != "counterexample" and not e.leaves_open)
            for e in self.evidence
        )

    @property
    def _awaits_lean(self) -> bool:
        return any(e.outcome == "not rechecked" for e in self.evidence)
