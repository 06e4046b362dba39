"""Eq. 7 counts each pair of units twice."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample, Sampled
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine


def _doubling_loses_regions() -> tuple[bool, str]:
    doubled = (audit.with_couplings_times(regions.gbm(l), 2, visible=2) for l in range(1, 6))
    counts = [audit.count(machine) for machine in doubled]
    return counts[-1] < 2**5 == audit.count(regions.gbm(5)), f"regions for L = 1 to 5: {counts}"


def _half_gives_eq1(machine: Machine, bits: list[int]) -> bool:
    graph = regions.to_networkx(machine)
    x = dict(zip(sorted(graph), bits, strict=False))
    ordered = sum(x[i] * graph[i][j]["weight"] * x[j] for i in graph for j in graph[i])
    eq7 = -Fraction(ordered, 2) - sum(bias * x[i] for i, bias in graph.nodes(data="bias"))
    point, state = np.split(list(x.values()), [machine.n_visible])
    return bool(eq7 == regions.energy(machine, point, state))


CLAIM = Claim(
    id="eq7",
    source="Kiwaki, Eq. 7",
    title="The general energy counts each pair twice",
    statement=(
        "A general machine's energy sums x_i w_ij x_j over all i and j, with symmetric weights."
    ),
    recorded="corrected",
    correction="The sum needs a factor 1/2 to agree with Eqs. 1 and 5, and with Algorithm 1.",
    checks=(
        Counterexample(
            "In Eq. 7 as printed, Algorithm 1's numbers lose regions from L = 3 on.",
            _doubling_loses_regions,
        ),
        Sampled(
            "With the factor, Eq. 7 is Eq. 1.",
            st.tuples(
                audit.small_machines("sdbm"), st.lists(st.integers(0, 1), min_size=9, max_size=9)
            ),
            _half_gives_eq1,
        ),
    ),
)
