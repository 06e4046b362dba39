"""What random weights give, beside the maxima that the paper is about."""

from softdeep.proofs.checks import Observed
from softdeep.proofs.claim import Claim
from softdeep.regions import Architecture, upper_bound
from softdeep.regions.typical import DRAWS, typical_count

_LAYERS = [(2, 4, 4), (2, 8, 8), (2, 12, 12), (2, 4, 4, 4), (2, 4, 4, 4, 4)]
_PLAIN = (2, 8, 8)


def _name(layers: tuple[int, ...]) -> str:
    return ",".join(map(str, layers))


def _no_more_than_an_rbm() -> tuple[bool, str]:
    rows = [(s, typical_count("sdbm", s), typical_count("rbm", s)) for s in _LAYERS]
    figures = "; ".join(f"{_name(s)}: {deep} against {flat.value:.0f}" for s, deep, flat in rows)
    return all(deep.value <= flat.value for _, deep, flat in rows), figures


def _more_than_a_dbm() -> tuple[bool, str]:
    rows = [(s, typical_count("sdbm", s), typical_count("dbm", s)) for s in _LAYERS]
    figures = "; ".join(f"{_name(s)}: {soft} against {deep}" for s, soft, deep in rows)
    return all(soft.interval[0] > deep.interval[1] for _, soft, deep in rows), figures


def _coupling_loses_regions() -> tuple[bool, str]:
    weak, strong = (typical_count("sdbm", _PLAIN, scale) for scale in (0.1, 10))
    bound = upper_bound(Architecture(_PLAIN, "sdbm"))
    return weak.interval[0] > strong.interval[1], f"{weak} and {strong}; the bound is {bound}"


TYPICAL = Claim(
    id="typical",
    source="Kiwaki, sections 3.4 and 5",
    title="At random weights an sDBM has no more regions than an RBM",
    statement=(
        "On a plane, an sDBM with Gaussian weights has on average more regions than a DBM with its "
        "layers, but no more than an RBM with as many hidden units. Its far larger maximum does "
        "not show in typical machines."
    ),
    hypotheses=(
        "two visible units",
        "standard normal parameters, with weights scaled by fan-in",
        f"means of {DRAWS} exact counts, with 95% intervals",
    ),
    recorded="open",
    checks=(
        Observed("The sDBM's mean is at most the RBM's count.", _no_more_than_an_rbm),
        Observed("The sDBM's interval lies above the DBM's.", _more_than_a_dbm),
        Observed(
            f"An sDBM {_name(_PLAIN)} has more regions with its couplings times 0.1 than times 10.",
            _coupling_loses_regions,
        ),
    ),
)
