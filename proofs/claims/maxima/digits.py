"""A lower bound for every sDBM."""

import math
from collections.abc import Iterator

import sympy

from softdeep.proofs.checks.cases import (
    Certified,
)
from softdeep.proofs.checks.symbolic import Equal, Greater, Let, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims.algebra import TANGENT, T, s, v
from softdeep.regions import Machine
from softdeep.regions.extremes.starts import counting_sdbm


def _derive() -> Iterator[Step]:
    place, on = sympy.symbols("R j", integer=True, positive=True)
    i, bias = sympy.Symbol("i", integer=True), sympy.Function("b")
    yield TANGENT
    yield Let(
        "Every unit of a layer is worth R, and unit i has this bias.",
        bias(i),
        -place * (place * (2 * i + 1) - 1) / 2,
    )
    yield Greater(
        "The biases fall, so j units are cheapest when they are the first j.", bias(i), bias(i + 1)
    )
    yield Equal(
        "With the lower layers spelling s, they add a digit j.",
        T(s, v) - on * place * v + on * place * s - sympy.Sum(bias(i), (i, 0, on - 1)),
        T(s + on * place, v),
    )


def _instances() -> Iterator[tuple[Machine, int]]:
    for hidden in ((2, 2), (3, 2, 1), (4, 3)):
        yield counting_sdbm((1, *hidden)), math.prod(size + 1 for size in hidden)


CLAIM = Claim(
    id="digits",
    source="This toolkit",
    title="An sDBM can have (N₁ + 1)(N₂ + 1) … regions on a line",
    statement=(
        "An sDBM with one visible unit can have (N₁ + 1)(N₂ + 1) … (N_L + 1) regions. Lemma 10 is "
        "the case of single units."
    ),
    checks=(
        Symbolic("For all sizes, the best states' energies are the lines of Lemma 10.", _derive),
        Certified("Attained for hidden layers (2, 2), (3, 2, 1) and (4, 3).", _instances),
    ),
)
