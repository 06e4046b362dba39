"""The symbols that several derivations share."""

import sympy

from softdeep.proofs.checks.symbolic import Let

v, s = sympy.symbols("v s", real=True)
HALF = sympy.Rational(1, 2)

T, f = sympy.Function("T"), sympy.Function("f")
TANGENT = Let("The line that belongs to the number s.", T(s, v), -s * v + s * (s - 1) / 2)
PARABOLA = Let("The parabola of Eq. 18.", f(v), -((v + HALF) ** 2) / 2)
