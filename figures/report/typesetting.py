"""Formulas in HTML. Browsers draw MathML themselves, so the page needs no script and no font."""

import re

from latex2mathml.converter import convert
from markupsafe import Markup, escape


def with_scripts(text: str) -> Markup:
    """Escape plain text, and raise or lower the scripts in forms such as 2^(ML) and E_res."""
    html = re.sub(r"\^(?:\(((?:[^()]|\([^()]*\))*)\)|(\w+))", r"<sup>\1\2</sup>", str(escape(text)))
    return Markup(re.sub(r"\b([A-Za-z])_(\w+)", r"\1<sub>\2</sub>", html))


def as_mathml(latex: str) -> Markup:
    """Typeset a formula that sympy printed. The converter escapes nothing, so it takes no other."""
    # sympy stretches every bracket, which needs a mathematics font to look right.
    plain = re.sub(r"\\(?:left|right)(?=[()])|\\limits", "", latex).replace(":=", r"\coloneq")
    mathml = convert(plain, xmlns="").replace(' xmlns=""', "")
    return Markup(mathml)
