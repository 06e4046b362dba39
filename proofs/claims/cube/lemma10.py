"""Lemma 10 on the two points 0 and 1."""

from softdeep import regions
from softdeep.proofs.checks.cases import Counterexample
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.cube import vertices

CLAIM = Claim(
    id="lemma10-cube",
    source="Kiwaki, Lemma 10",
    title="gBM(L) has 2^L regions on {0, 1}",
    statement="For suitable parameters, gBM(L) has 2^L regions on {0, 1}.",
    hypotheses=(vertices.STRICT,),
    domain="cube",
    recorded="refuted",
    correction=f"{vertices.SEE_MAXIMA} Algorithm 1's own numbers put a tie on both.",
    checks=(
        Counterexample(
            "gBM(2), rescaled.",
            lambda: vertices.outnumbers_the_vertices(4, regions.gbm(2, rescaled=True)),
        ),
        Counterexample(
            "gBM(2), from Algorithm 1.", lambda: vertices.outnumbers_the_vertices(4, regions.gbm(2))
        ),
    ),
)
