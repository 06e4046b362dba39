"""The catalogue of claims, and running one."""

from functools import cache
from importlib import import_module

from softdeep.proofs.checks.evidence import Check, Evidence
from softdeep.proofs.claim import Claim, Verification
from softdeep.proofs.conjectures.files import described
from softdeep.regions import InputError
from softdeep.regions.progress import report_progress, watch_progress
from softdeep.regions.scalars import shown, whole_number

DEFAULT_EXAMPLES = 100

# Each topic's heading, and the modules in its folder, in the order in which they are shown.
_CONTENTS = {
    "theorems": ("Kiwaki's theorems", "thm2 prop4 thm5 prop6 thm7 prop8 lemma9 lemma10 thm11"),
    "remarks": ("Kiwaki's remarks", "mixtures depth decay replicated magnitudes"),
    "errata": ("Slips in Kiwaki's paper", "lemma9_signs eq7 parameters"),
    "box": ("The theorems on the box", "prop4 thm5 prop6 thm7 prop8 lemma10 thm11 maxima"),
    "cube": ("The theorems on the cube", "prop4 thm5 prop6 thm7 prop8 lemma10 thm11 maxima"),
    "maxima": (
        "What Kiwaki's paper leaves open",
        "dbm_attains layer_lemma chain_lemma width digits small atlas unsettled",
    ),
    "universality": ("MacKay, Frean and Sterne", "spins sign universal parity higher_layers"),
}
TOPICS = {topic: heading for topic, (heading, _) in _CONTENTS.items()}


@cache
def claims_on(topic: str) -> tuple[Claim, ...]:
    """Return the claims of one of `TOPICS`. They are imported here, since sympy is slow to load."""
    names = _CONTENTS[topic][1].split()
    return tuple(import_module(f"softdeep.proofs.claims.{topic}.{name}").CLAIM for name in names)


def catalogue() -> dict[str, Claim]:
    """Return every claim under its id, topic by topic."""
    return {claim.id: claim for topic in TOPICS for claim in claims_on(topic)}


def look_up(claim_id: str) -> Claim:
    """Return the claim with this id, or refuse it."""
    claims = catalogue()
    if not isinstance(claim_id, str) or claim_id not in claims:
        raise InputError(f"there is no claim {shown(claim_id)}; the ids are {', '.join(claims)}")
    return claims[claim_id]


def verify(claim: str | Claim, *, examples: int = DEFAULT_EXAMPLES, seed: int = 0) -> Verification:
    """Run the checks of a Claim, or of the one with this id, with `examples` cases a sampled check.

    A check that raises an error has failed, and says so, but it refutes nothing.

    Examples
    --------
    >>> verify("lemma10").verdict
    'holds'
    """
    found = claim if isinstance(claim, Claim) else look_up(claim)
    examples, seed = whole_number(examples, "examples", least=1), whole_number(seed, "seed")
    with watch_progress(lambda stage, fraction: None):
        return Verification(found, tuple(_run(check, examples, seed) for check in found.checks))


def _run(check: Check, examples: int, seed: int) -> Evidence:
    try:
        return check.run(examples, seed)
    except Exception as error:
        detail = f"the check raised {described(error)}"
        return Evidence(check.kind, check.description, False, 0, detail, leaves_open=True)


def verify_each(claims: list[Claim], *, examples: int, seed: int) -> list[Verification]:
    """Verify several claims, and report progress."""
    results: list[Verification] = []
    for claim in claims:
        report_progress("checking claims", len(results) / len(claims))
        results.append(verify(claim, examples=examples, seed=seed))
    report_progress("checking claims", 1.0)
    return results
