"""The note's second question, for an RBM that is too small."""

import math

from softdeep.proofs.checks.cases import (
    Observed,
)
from softdeep.proofs.claim import Claim
from softdeep.proofs.universality import experiments


def _gains(fitted: bool) -> list[float]:
    trials = (t.figures for t in experiments.information_trials() if t.fitted == fitted)
    return [(t.kl - (t.kl_floor if fitted else t.kl_best_prior)) / math.log(2) for t in trials]


def _part_is_kept() -> tuple[bool, str]:
    trials = (t.figures for t in experiments.information_trials() if t.fitted)
    shares = [t.mutual_information / t.entropy for t in trials]
    return all(
        0 < share < 1 for share in shares
    ), f"I(X;H) is {min(shares):.0%} to {max(shares):.0%} of H(X)"


def _little_is_left() -> tuple[bool, str]:
    fitted, controls = _gains(True), _gains(False)
    figures = (
        f"at most {max(fitted):.1g} bits, against {min(controls):.2f} to {max(controls):.2f} bits "
        "for unfitted RBMs"
    )
    return max(fitted) < 0.01 < min(controls), figures


CLAIM = Claim(
    id="higher-layers",
    source="MacKay, Frean and Sterne, section 1",
    title="Higher layers add little to a small RBM that is well fitted",
    statement=(
        "When an RBM has too few hidden units for its target, they keep part of the information, "
        "but higher layers can recover almost none of the misfit."
    ),
    hypotheses=(
        "the RBM is fitted by maximum likelihood, and then frozen",
        "hidden states are sampled",
    ),
    domain="cube",
    recorded="open",
    checks=(
        Observed(
            "Parity and random targets on 3 to 5 bits, with 1 to 3 hidden units.", _part_is_kept
        ),
        Observed(
            "What the best of all priors on the hidden states would gain for them.", _little_is_left
        ),
    ),
)
