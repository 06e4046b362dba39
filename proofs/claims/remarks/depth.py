"""The remark that depth does little for a DBM."""

from itertools import product

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample, Exhaustive
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Architecture
from softdeep.regions.extremes.starts import copying_dbm


def _one_layer_helps() -> tuple[bool, str]:
    shallow, deep = (
        audit.count(regions.general_position_rbm(1, 15)),
        audit.count(copying_dbm((1, 8, 7))),
    )
    stands = shallow == regions.upper_bound(Architecture((1, 15))) and deep > 10 * shallow
    return stands, f"RBM (1, 15) has {shallow} regions at most, and a DBM (1, 8, 7) has {deep}"


def _third_layer_adds_nothing(width: int, above: int) -> bool:
    bound = regions.upper_bound(Architecture((1, width, width - 1, above), "dbm"))
    return audit.count(copying_dbm((1, width, width - 1))) == bound


CLAIM = Claim(
    id="depth",
    source="Kiwaki, section 3.3",
    title="A DBM gains from its second layer, and then no more",
    statement="Depth does little for the number of regions of a DBM.",
    recorded="corrected",
    correction=(
        "That is so beyond a second layer of N₁ − 1 units. The second layer itself can take the "
        "count from N₁ + 1 to 2^N₁."
    ),
    checks=(
        Counterexample(
            "With 15 hidden units in all, two layers beat one more than tenfold.", _one_layer_helps
        ),
        Exhaustive(
            "Two layers already reach the bound for three, for N₁ from 2 to 8.",
            product(range(2, 9), (1, 50)),
            _third_layer_adds_nothing,
        ),
    ),
)
