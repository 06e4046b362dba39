"""Derivations whose every step sympy verifies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import sympy

from softdeep.proofs.checks import DerivationLine, Evidence

# A sympy expression. sympy has no type annotations.
Expr = Any


@dataclass(frozen=True)
class Let:
    """A definition: `left`, a symbol or a function of symbols, stands for `right` from here on."""

    reason: str
    left: Expr
    right: Expr
    sign: ClassVar[str] = ":="


@dataclass(frozen=True)
class Equal:
    """A step: `left` equals `right` for all values of the symbols."""

    reason: str
    left: Expr
    right: Expr
    sign: ClassVar[str] = "="


@dataclass(frozen=True)
class Greater:
    """A step: `left` exceeds `right` for all values that the symbols' assumptions allow."""

    reason: str
    left: Expr
    right: Expr = 0
    sign: ClassVar[str] = ">"


Step = Let | Equal | Greater


@dataclass(frozen=True)
class Symbolic:
    """The steps that `derive` yields are all true."""

    kind: ClassVar[str] = "symbolic"
    description: str
    derive: Callable[[], Iterable[Step]]

    def run(self, examples: int, seed: int) -> Evidence:
        """Verify the steps in order."""
        definitions: list[Let] = []
        lines: list[DerivationLine] = []
        for step in self.derive():
            lines.append(_line(step))
            if isinstance(step, Let):
                definitions.append(step)
            elif not _is_true(step, definitions):
                detail = f"cannot show {lines[-1].text}"
                return Evidence(self.kind, self.description, False, 0, detail, tuple(lines))
        n_steps = len(lines) - len(definitions)
        return Evidence(self.kind, self.description, n_steps > 0, n_steps, "", tuple(lines))


def _line(step: Step) -> DerivationLine:
    sides = [
        sympy.sympify(side).replace(sympy.binomial, sympy.Function("C"))
        for side in (step.left, step.right)
    ]
    text = f" {step.sign} ".join(map(str, sides)).replace("**", "^")
    latex = f" {step.sign} ".join(sympy.latex(side, ln_notation=True) for side in sides)
    return DerivationLine(step.reason, text, latex)


def _is_true(step: Equal | Greater, definitions: list[Let]) -> bool:
    left, right = (_unfolded(side, definitions) for side in (step.left, step.right))
    if right.is_Matrix and isinstance(left, sympy.Derivative):
        # Derivative.doit cannot do matrices, though diff can.
        return isinstance(step, Equal) and bool(left.expr.diff(*left.variables) == right)
    difference = left - right
    tries: tuple[Callable[[], Expr], ...] = (
        lambda: sympy.expand(_with_plain_sums(difference.doit(deep=False))),
        lambda: sympy.simplify(_with_plain_sums(difference)),
        lambda: sympy.factor(sympy.simplify(difference.doit())),
    )
    if isinstance(step, Equal):
        return any(attempt() == 0 for attempt in tries)
    return any(attempt().is_positive for attempt in tries)


def _unfolded(expression: Expr, definitions: list[Let]) -> Expr:
    expression = sympy.sympify(expression)
    for let in reversed(definitions):
        if let.left.is_Function:
            expression = expression.replace(let.left.func, sympy.Lambda(let.left.args, let.right))
        else:
            expression = expression.subs(let.left, let.right)
    return expression


def _with_plain_sums(expression: Expr) -> Expr:
    """Bring sums to a form in which equal ones cancel: no constants inside, nor in the limit."""

    def plain(summand: Expr, *limits: Expr) -> Expr:
        if len(limits) > 1:
            return sympy.Sum(summand, *limits)
        index, low, high = limits[0]
        extra, end = high.as_coeff_Add()
        total = sum(summand.subs(index, end + i) for i in range(1, extra + 1))
        total -= sum(summand.subs(index, end - i) for i in range(-extra))
        for term in sympy.Add.make_args(sympy.expand(summand)):
            constant, rest = term.as_independent(index, as_Add=False)
            total += constant * sympy.Symbol(f"sum of {rest} from {low} to {end}")
        return total

    return expression.replace(sympy.Sum, plain)
