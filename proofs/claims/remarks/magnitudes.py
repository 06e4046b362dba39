"""The remark that exponentially many regions need weights of many sizes."""

from fractions import Fraction

from softdeep.proofs.checks.cases import Counterexample
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def level_machine(depth: int, size: int) -> Machine:
    """Return gBM(L) with unit k worth a_k = `size` + 2^k, and v scaled to match the links."""
    a = {k: size + 2 ** (k - 1) for k in range(1, depth + 1)}
    weights = {(k, l): [[-a[k] * a[l] if l else a[k] * size]] for k in a for l in range(k)}
    return Machine((1,) * (depth + 1), weights, [[0], *([-x * (x - 1) // 2] for x in a.values())])


def _equal_sizes_are_enough() -> tuple[bool, str]:
    machine = level_machine(10, 10**6)
    sizes = [abs(block.item()) for block in machine.weights.values()]
    count, spread = audit.count(machine), Fraction(max(sizes), min(sizes)) - 1
    return count == 2**10 and spread < Fraction(
        1, 1000
    ), f"{count:,} regions, and sizes within {float(spread):.3%}"


CLAIM = Claim(
    id="magnitudes",
    source="Kiwaki, section 4.1",
    title="Weights of several magnitudes are essential",
    statement=(
        "An sDBM can have exponentially many regions in its depth only if its weights are of "
        "several magnitudes."
    ),
    recorded="refuted",
    correction=(
        "Algorithm 1 works for any a_k with distinct subset sums in place of 2^(k−1), and those "
        "can be nearly equal. Only their differences then span many magnitudes. This says nothing "
        "against soft-deep regularisation as an aid to learning."
    ),
    checks=(
        Counterexample(
            "With a_k = 10^6 + 2^(k−1), ten hidden layers have 2^10 regions, and all 55 weights "
            "are of one size.",
            _equal_sizes_are_enough,
        ),
    ),
)
