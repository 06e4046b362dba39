"""The catalogue of claims, and running one."""

from softdeep.proofs.claim import Claim, Verification
from softdeep.proofs.claims import lemma9, thm2, thm5, thm7, thm11
from softdeep.regions import InputError
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import shown, whole_number

DEFAULT_EXAMPLES = 100

_CLAIMS = (thm2.CLAIM, thm5.CLAIM, thm7.CLAIM, lemma9.CLAIM, thm11.CLAIM)


def catalogue() -> dict[str, Claim]:
    """Return every claim under its id, in the order of the paper."""
    return {claim.id: claim for claim in _CLAIMS}


def look_up(claim_id: str) -> Claim:
    """Return the claim with this id, or refuse it."""
    claims = catalogue()
    if not isinstance(claim_id, str) or claim_id not in claims:
        raise InputError(f"there is no claim {shown(claim_id)}; the ids are {', '.join(claims)}")
    return claims[claim_id]


def verify(claim: str | Claim, *, examples: int = DEFAULT_EXAMPLES, seed: int = 0) -> Verification:
    """Run the checks of a claim, given by its id, with up to `examples` cases for a sampled one.

    Examples
    --------
    >>> verify("thm7", examples=5).verdict
    'holds'
    """
    found = claim if isinstance(claim, Claim) else look_up(claim)
    examples, seed = whole_number(examples, "examples", least=1), whole_number(seed, "seed")
    return Verification(found, tuple(check.run(examples, seed) for check in found.checks))


def verify_each(claims: list[Claim], *, examples: int, seed: int) -> list[Verification]:
    """Verify several claims, and report progress."""
    results: list[Verification] = []
    for claim in claims:
        report_progress("checking claims", len(results) / len(claims))
        results.append(verify(claim, examples=examples, seed=seed))
    report_progress("checking claims", 1.0)
    return results
