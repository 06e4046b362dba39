"""The note's free energy, for units that are ±1."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy
from hypothesis import strategies as st

from softdeep import regions
from softdeep.proofs import strategies
from softdeep.proofs.checks.cases import (
    Sampled,
)
from softdeep.proofs.checks.symbolic import Equal, Step, Symbolic
from softdeep.proofs.claim import Claim
from softdeep.proofs.claims import audit
from softdeep.regions import Machine
from softdeep.regions.machines.spins import from_spins, to_spins


def _derive() -> Iterator[Step]:
    a, w, x, h = sympy.symbols("a w x h", real=True)
    yield Equal(
        "A hidden unit with input a sums out.",
        sympy.exp(a) + sympy.exp(-a),
        sympy.exp(sympy.log(2) + sympy.log(sympy.cosh(a)), evaluate=False),
    )
    yield Equal(
        "A link between ±1 units is a link, two biases and a constant for 0/1 units.",
        w * (2 * h - 1) * (2 * x - 1),
        4 * w * h * x - 2 * w * h - 2 * w * x + w,
    )


def _matches(machine: Machine, bits: tuple[Fraction, ...]) -> bool:
    bits, spins = bits[: machine.n_visible], to_spins(machine)
    x = 2 * np.array(bits) - 1
    inputs = (spins.weights[1, 0] @ x + spins.biases[1]).astype(float)
    eq5 = float(spins.offset - spins.biases[0] @ x) - np.log(np.cosh(inputs)).sum()
    expected = eq5 - machine.n_hidden * math.log(2)
    close = math.isclose(regions.free_energy(machine, bits), expected, abs_tol=1e-10)
    return close and from_spins(spins.weights, spins.biases) == machine


CLAIM = Claim(
    id="spins",
    source="MacKay, Frean and Sterne, Eq. 5",
    title="With ±1 units, F is a sum of ln cosh terms",
    statement=(
        "An RBM over ±1 units has F = −Σ w₀ᵢ xᵢ − Σ ln cosh(inputs) − J ln 2, for J hidden units. "
        "It is the same model as an RBM over 0/1 units."
    ),
    domain="cube",
    checks=(
        Symbolic("Both facts hold unit by unit and link by link, and so for all sizes.", _derive),
        Sampled(
            "The formula gives the 0/1 free energy, to rounding, and the map back is exact.",
            st.tuples(audit.small_machines("rbm"), strategies.points(3, domain="cube")),
            _matches,
        ),
    ),
)
