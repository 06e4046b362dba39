"""What `Symbolic` asks of sympy: to unfold definitions, to decide a step, and to print it.

A failure to decide is allowed, and a false step that passes is not. So a sum's index is never
confused with another symbol, and a sum that stays unevaluated remains a function of its symbols.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
from sympy.core.assumptions import assumptions
from sympy.core.function import AppliedUndef

from softdeep.files import InputError, shown

Expr = Any
Definitions = Sequence[tuple[Expr, Expr]]

# The facts that name a symbol's assumptions best, in the order in which they are tried.
_FACTS = "prime odd even integer rational positive negative nonnegative nonpositive real zero"


def exact(value: object) -> Expr:
    """Return one side of a step as a sympy expression, or refuse it."""
    try:
        expression = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        expression = None
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix:
        raise InputError(f"a step compares sympy expressions that are numbers, got {shown(value)}")
    if expression.has(sympy.Integral, sympy.Limit, sympy.Product):
        raise InputError(f"{expression} holds an integral, a limit or a product over an index")
    if expression.has(sympy.Float):
        raise InputError(f"{expression} holds a float, which rounds", "write a sympy.Rational")
    return expression


def check_definition(left: Expr, right: Expr, earlier: Definitions) -> None:
    """Refuse a definition unless it names a new symbol, or a new function of distinct symbols."""
    is_function = isinstance(left, AppliedUndef) and all(x.is_Symbol for x in left.args)
    if not (left.is_Symbol or is_function) or len(set(left.args)) < len(left.args):
        raise InputError(f"a Let defines a symbol or a function of distinct symbols, got {left}")
    name = left.func if is_function else left
    used = [right, *(value for _, value in earlier)]
    defined = [other if other.is_Symbol else other.func for other, _ in earlier]
    if name in defined or any(
        value.has_free(left) if left.is_Symbol else value.has(name) for value in used
    ):
        raise InputError(f"{name} is defined twice, or is used before its definition")


def unfolded(expression: Expr, definitions: Definitions) -> Expr:
    """Return an expression with each defined name replaced by what it stands for."""
    for left, right in reversed(definitions):
        if expression.has(left if left.is_Symbol else left.func):
            # In Σ_k y with y := k², nothing says whether the k of y is the sum's.
            if both := (right.free_symbols - set(left.args)) & _indices(expression):
                raise InputError(f"{min(map(str, both))} is both an index and a symbol of {left}")
            right = _with_new_indices(right)
            if left.is_Symbol:
                expression = expression.subs(left, right)
            else:
                expression = expression.replace(left.func, sympy.Lambda(left.args, right))
    return expression


def _indices(expression: Expr) -> set[Expr]:
    return {index for found in expression.atoms(sympy.Sum) for index in found.variables}


def _with_new_indices(expression: Expr) -> Expr:
    """Give each sum an index that occurs nowhere else, so that it can capture no symbol."""

    def renamed(found: Expr) -> Expr:
        body = found.function
        for index, low, high in found.limits:
            new = sympy.Dummy(index.name, integer=True)
            body = found.func(body.subs(index, new), (new, low, high))
        return body

    return expression.replace(lambda found: isinstance(found, sympy.Sum), renamed)


def unproved_condition(*sides: Expr) -> str:
    """Return a condition that the sides need to have a value and that is not shown, if any."""
    return next((gap for side in sides for gap in _gaps(_with_new_indices(side))), "")


def _gaps(expression: Expr) -> Iterator[str]:
    if expression in (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        yield "every term is finite"
    if isinstance(expression, sympy.Sum):
        *inner, (index, low, high) = expression.limits
        body = expression.func(expression.function, *inner) if inner else expression.function
        if not (low.is_integer and high.is_integer and sympy.expand(high - low + 1).is_nonnegative):
            yield f"{low} and {high} are integers with {high} ≥ {low - 1}"
        # An index is at least its lower limit and at most its upper one. Either may be enough.
        step = sympy.Dummy("steps", integer=True, nonnegative=True)
        yield from min(
            (list(_gaps(body.subs(index, i))) for i in (low + step, high - step)), key=len
        )
        return
    divides = expression.is_Pow and not expression.exp.is_nonnegative
    if (divides or isinstance(expression, sympy.log)) and expression.args[0].is_zero is not False:
        yield f"{expression.args[0]} ≠ 0"
    if isinstance(expression, sympy.factorial) and not expression.args[0].is_nonnegative:
        yield f"{expression.args[0]} ≥ 0"
    if isinstance(expression, sympy.Derivative):
        yield from (f"{x} is a symbol" for x in expression.variables if not x.is_Symbol)
    for part in expression.args:
        yield from _gaps(part)


def is_shown(left: Expr, sign: str, right: Expr) -> bool:
    """Return whether sympy can show that `left` is ``"="``, ``">"`` or ``"≥"`` `right`."""
    difference = _with_new_indices(left) - _with_new_indices(right)
    difference = difference.replace(sympy.Derivative, sympy.diff)
    tries: tuple[Callable[[], Expr], ...] = (
        lambda: sympy.expand(_without_sums(difference)),
        lambda: sympy.simplify(_without_sums(difference)),
        lambda: sympy.factor(sympy.simplify(_without_sums(difference.replace(sympy.Sum, _closed)))),
    )
    holds = {"=": "is_zero", ">": "is_positive", "≥": "is_nonnegative"}[sign]
    return any(getattr(attempt(), holds) for attempt in tries)


def _closed(summand: Expr, *limits: Expr) -> Expr:
    """Return a sum in closed form, if induction on the number of terms confirms sympy's.

    sympy's alone can miss special cases. It gives 0 for Σ (−1)^k C(n, k), even if n may be 0.
    """
    for index, low, high in limits:
        n = sympy.Dummy(integer=True, nonnegative=True)
        form = sympy.Sum(summand, (index, low, low + n - 1)).doit(deep=False)
        errors = form.subs(n, 0), form.subs(n, n + 1) - form - summand.subs(index, low + n)
        if form.has(sympy.Sum) or any(_gaps(form)) or any(sympy.simplify(e) != 0 for e in errors):
            summand = sympy.Sum(summand, (index, low, high))
        else:
            summand = form.subs(n, high - low + 1)
    return summand


def _without_sums(expression: Expr) -> Expr:
    """Split sums into their simplest ones, and replace each of those by an unknown function.

    What holds for any function of a sum's free symbols holds for the sum. Two sums get the same
    function only if they differ in nothing but the name of their index.
    """
    functions: dict[Expr, Callable[..., Expr]] = {}
    canonical = sympy.Dummy(integer=True)

    def split(summand: Expr, *limits: Expr) -> Expr:
        for index, low, high in limits:
            # The upper limits n − 1 and n + 1 become n. A fixed number of terms is added up.
            extra, end = high.as_coeff_Add()
            if (high - low).is_Integer:
                extra, end = high - low + 1, low - 1
            total = sum(summand.subs(index, end + i) for i in range(1, extra + 1))
            total -= sum(summand.subs(index, end - i) for i in range(-extra))
            for term in sympy.Add.make_args(sympy.expand(summand)) if end != low - 1 else ():
                constant, rest = term.as_independent(index, as_Add=False)
                total += constant * unknown(rest.xreplace({index: canonical}), low, end)
            summand = total
        return summand

    def unknown(summand: Expr, low: Expr, high: Expr) -> Expr:
        key = sympy.Tuple(summand, low, high)
        name = functions.setdefault(key, sympy.Function(str(sympy.Dummy("sum").dummy_index)))
        return name(*sympy.ordered(key.atoms(sympy.Symbol) - {canonical}))

    return expression.replace(sympy.Sum, split)


def typeset(left: Expr, sign: str, right: Expr, sides: Sequence[Expr] = ()) -> tuple[str, str]:
    """Return a line as text and as LaTeX, with the assumptions on its unfolded `sides`."""
    both = [side.replace(sympy.binomial, sympy.Function("C")) for side in (left, right)]
    text = f" {sign} ".join(map(str, both)).replace("**", "^")
    latex = f" {sign} ".replace("≥", r"\geq").join(sympy.latex(x, ln_notation=True) for x in both)
    if sides:
        joint = ", for"
        for words, names in _assumed(sides).items():
            text += f"{joint} {words} {', '.join(map(str, names))}"
            latex += rf"\text{{{joint} {words} }}" + ", ".join(map(sympy.latex, names))
            joint = " and"
    return text, latex


def _assumed(sides: Sequence[Expr]) -> dict[str, list[Expr]]:
    """Return the symbols and unknown functions that have assumptions, under their words."""
    both = sympy.Tuple(*sides)
    symbols = {x for x in both.free_symbols if x.is_Symbol}
    groups: dict[str, list[Expr]] = {}
    for name in sorted(symbols | both.atoms(AppliedUndef), key=str):
        known, chosen = assumptions(name), {"commutative": True}
        rank = {fact: place for place, fact in enumerate(_FACTS.split())}
        for fact in sorted(known, key=lambda x: (not known[x], rank.get(x, len(rank)), x)):
            if fact not in sympy.Dummy(**chosen).assumptions0:
                chosen[fact] = known[fact]
        words = [("" if true else "non-") + fact for fact, true in chosen.items()][:0:-1]
        if words:
            groups.setdefault(" ".join(words), []).append(name)
    return groups
