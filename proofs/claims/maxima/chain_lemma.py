"""With one visible unit, a layer's units switch on one by one."""

from itertools import combinations, product

import networkx as nx
import numpy as np

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import Exhaustive, Sampled
from softdeep.proofs.checks.evidence import Argued
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Architecture, Machine


def _winners_form_chains(machine: Machine) -> bool:
    states = np.array([region.state for region in regions.count_regions(machine).regions])
    slopes = np.concatenate([machine.weights[k, 0][:, 0] for k in range(1, len(machine.layers))])
    # As v grows, a unit with a negative weight goes off. Count that as going on.
    rising = np.where(slopes < 0, 1 - states, states)
    layer = np.repeat(range(len(machine.layers) - 1), machine.layers[1:])
    return all(
        (first <= second).all() or len(set(layer[first != second])) > 1
        for first, second in combinations(rising, 2)
    )


def _largest_allowed_set(*hidden: int) -> int:
    """Return the most states of which no two differ in one layer only, and there both ways."""
    layer = np.repeat(range(len(hidden)), hidden)
    states = np.array(list(product((0, 1), repeat=sum(hidden))))
    allowed = nx.Graph(
        (i, j)
        for (i, x), (j, y) in combinations(enumerate(states), 2)
        if (x <= y).all() or len(set(layer[x != y])) > 1
    )
    return int(nx.max_weight_clique(allowed, weight=None)[1])


CLAIM = Claim(
    id="chain-lemma",
    source="This toolkit",
    title="With one visible unit, a layer's winning states form a chain",
    statement=(
        "Of the states that agree outside one layer and have equally many units on in it, one at "
        "most has a region. Summing over those numbers bounds the count."
    ),
    hypotheses=("one visible unit", "units are flipped so that no visible weight is negative"),
    checks=(
        Argued(
            "With the other layers fixed, each unit is on beyond a threshold in v. Which of two "
            "thresholds is lower is decided by a linear function of the other units, and so cannot "
            "be the parity of two other layers' choices. That rules out one more state of each "
            "2 × 2 × 2 block."
        ),
        Sampled(
            "Regions whose states differ in one layer only are in order, on integer sDBMs.",
            strategies.machines(audit.shapes("122", "132", "133", "1222")),
            _winners_form_chains,
            score=audit.count,
        ),
        Exhaustive(
            "The sum is the size of the largest allowed set of states, found by clique search, for "
            "hidden layers (2, 1), (3, 1), (2, 2), (3, 2) and (2, 2, 1).",
            [(2, 1), (3, 1), (2, 2), (3, 2), (2, 2, 1)],
            lambda hidden: (
                regions.upper_bound(Architecture((1, *hidden))) == _largest_allowed_set(*hidden)
            ),
        ),
    ),
)
