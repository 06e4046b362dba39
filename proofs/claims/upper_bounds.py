"""Upper bounds that are sharper than those of Kiwaki's paper."""

from itertools import combinations, product

import networkx as nx
import numpy as np

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks import Exhaustive, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import shared
from softdeep.proofs.claims.atlas import best_known
from softdeep.proofs.formal import Formal
from softdeep.regions import Architecture, Machine
from softdeep.regions.extremes import counting_sdbm


def _within(machine: Machine) -> bool:
    return shared.count(machine) <= regions.upper_bound(machine.architecture)


LAYER_LEMMA = Claim(
    id="layer-lemma",
    source="This toolkit",
    title="Any one layer bounds the count as an RBM does",
    statement=(
        "Let n hidden units with visible links be mutually unlinked. Let m other units have "
        "visible links, and g units without any be linked to the n. Then there are at most 2^m (u "
        "+ 2^g b) regions, where n hyperplanes in general position have u unbounded and b bounded "
        "chambers."
    ),
    checks=(
        Formal("For every architecture and all weights, with b = C(n − 1, N₀).", "layer_lemma"),
        Sampled(
            "No machine exceeds the bound for its own non-zero weights, targeting the most "
            "regions.",
            strategies.machines(
                shared.shapes("231", "232", "341") | shared.shapes("241", "251", "242", kind="dbm")
            ),
            _within,
            score=lambda machine: shared.count(machine) / regions.upper_bound(machine.architecture),
        ),
    ),
)


def _is_met(kind: str, layers: tuple[int, ...], most: int) -> bool:
    best = best_known(kind, *layers)
    return shared.count(best.machine) == most == regions.upper_bound(best.architecture)


REPEATED_LAYERS = Claim(
    id="repeated-layers",
    source="This toolkit",
    title="The layer lemma can be repeated, and lifted to more dimensions",
    statement=(
        "The states in which a layer shows one of its u unbounded patterns obey the layer lemma of "
        "the next layer. A unit without visible links may be counted as one more visible unit."
    ),
    checks=(
        Formal("For every architecture and all weights.", "repeated_layer_lemma"),
        Exhaustive(
            "The atlas's machines meet it: 50 regions for the sDBM (2, 3, 3), and 30 and 62 for "
            "the DBMs (2, 5, 2) and (3, 6, 2).",
            [("sdbm", (2, 3, 3), 50), ("dbm", (2, 5, 2), 30), ("dbm", (3, 6, 2), 62)],
            _is_met,
        ),
        Sampled(
            "No machine exceeds the bound for its own non-zero weights, targeting the most "
            "regions.",
            strategies.machines(shared.shapes("233") | shared.shapes("252", "362", kind="dbm")),
            _within,
            score=lambda machine: shared.count(machine) / regions.upper_bound(machine.architecture),
        ),
    ),
)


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


CHAIN_LEMMA = Claim(
    id="chain-lemma",
    source="This toolkit",
    title="With one visible unit, a layer's winning states form a chain",
    statement=(
        "Of the states that agree outside one layer and have equally many units on in it, one at "
        "most has a region. Summing over those numbers bounds the count."
    ),
    hypotheses=("one visible unit", "units are flipped so that no visible weight is negative"),
    checks=(
        Formal(
            "The sum bounds the count, for every architecture and all weights. One more state is "
            "ruled out in each block of three layers of two, which leaves 35 for hidden layers "
            "(2, 2, 2).",
            ["chain_lemma", "three_layers_of_two"],
        ),
        Sampled(
            "Regions whose states differ in one layer only are in order, on integer sDBMs.",
            strategies.machines(shared.shapes("122", "132", "133", "1222")),
            _winners_form_chains,
            score=shared.count,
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


def _reaches_all_just_when_narrow(n_visible: int, hidden: tuple[int, ...]) -> bool:
    layers, every_state = (n_visible, *hidden), 1 << sum(hidden)
    if max(hidden) <= n_visible:
        return shared.count(counting_sdbm(layers)) == every_state
    return regions.upper_bound(Architecture(layers)) < every_state


WIDTH = Claim(
    id="width",
    source="This toolkit",
    title="An sDBM uses every hidden state just when no layer is wider than v",
    statement=(
        "An sDBM with N hidden units can have 2^N regions if and only if N_k ≤ N₀ for every "
        "hidden layer k."
    ),
    checks=(
        Formal("Both directions, for all sizes.", "width"),
        Exhaustive(
            "Either a bundle has 2^N regions or the layer lemma gives less, for N₀ ≤ 3 and up to "
            "three layers of up to 4.",
            [
                (n, hidden)
                for n in (1, 2, 3)
                for l in (1, 2, 3)
                for hidden in product(range(1, 5), repeat=l)
            ],
            _reaches_all_just_when_narrow,
        ),
        Sampled(
            "Never reached with a wider layer, targeting the most regions.",
            strategies.machines(shared.shapes("121", "122", "1211", "231")),
            lambda machine: shared.count(machine) < 2**machine.n_hidden,
            score=lambda machine: shared.count(machine) / 2**machine.n_hidden,
        ),
    ),
)
