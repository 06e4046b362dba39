"""Tables as aligned text, Markdown or LaTeX. Whatever a cell holds comes out as text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from softdeep.files.errors import InputError
from softdeep.files.scalars import shown

STYLES = ("text", "markdown", "latex")

_NUMERIC = re.compile(r"[-−–≥≤≈]?\s*[\d.,^e±×–−+ %]*")
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # As they are, these come out curled, or join their neighbours as in ``, '' and !`.
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
}
# pdfLaTeX takes accented Latin letters as they are, but stops at the signs below.
_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi "
    "πpi ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SIGNS = (
    "→to ←leftarrow ↔leftrightarrow ↑uparrow ↓downarrow ↕updownarrow ⇒Rightarrow ⇐Leftarrow "
    "⇔Leftrightarrow ⇑Uparrow ⇓Downarrow ↦mapsto ↗nearrow ↘searrow ↙swarrow ↖nwarrow "
    "⟶longrightarrow ⟵longleftarrow ⟹Longrightarrow ∞infty ≠ne ≡equiv ∼sim ∈in ⊂subset ⊆subseteq "
    "∪cup ∩cap ∑sum ∏prod √surd ∂partial ∇nabla ∅emptyset ⊕oplus ⊗otimes ∘circ ⋅cdot ≪ll ≫gg"
)
_LATEX |= {word[0]: f"$\\{word[1:]}$" for word in f"{_GREEK} {_SIGNS}".split()}
# TeX would join two of these into one longer dash, or into a quotation mark.
_LIGATURE = re.compile(r"(?<=[-–—])(?=[-–—])|(?<=,)(?=,)|(?<=[‘!?])(?=‘)|(?<=’)(?=’)")
_LATEX |= {c: f"$_{digit}$" for digit, c in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_LATEX |= {c: f"$^{digit}$" for digit, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str = "text") -> str:
    """Return a table in one of `STYLES`. Columns of numbers are aligned to the right.

    Examples
    --------
    >>> print(format_table(["name", "count"], [["a|b", "10"]], "markdown"))
    | name | count |
    |:-----|------:|
    | a\\|b |    10 |
    """
    if style not in STYLES:
        raise InputError(f"style must be one of {', '.join(STYLES)}, got {shown(style)}")
    plain = [[printable(cell) for cell in row] for row in (header, *rows)]
    right = [is_numeric_column(column[1:]) for column in zip(*plain, strict=True)]
    cells = [[escaped(cell, style) for cell in row] for row in plain]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    top, *body = (
        [c.rjust(w) if r else c.ljust(w) for c, w, r in zip(row, widths, right, strict=True)]
        for row in cells
    )
    if style == "text":
        return "\n".join("  ".join(row).rstrip() for row in (top, *body))
    if style == "markdown":
        rule = (
            "-" * (w + 1) + ":" if r else ":" + "-" * (w + 1)
            for w, r in zip(widths, right, strict=True)
        )
        lines = [f"| {' | '.join(row)} |" for row in (top, *body)]
        return "\n".join([lines[0], f"|{'|'.join(rule)}|", *lines[1:]])
    lines = [" & ".join(row) + r" \\" for row in (top, *body)]
    begin = r"\begin{tabular}{" + "".join("r" if r else "l" for r in right) + "}"
    return "\n".join(
        [begin, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"]
    )


def is_numeric_column(column: Iterable[str]) -> bool:
    """Return whether every cell is a number, a range of them or a blank."""
    return all(map(_NUMERIC.fullmatch, column))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def escaped(text: str, style: str) -> str:
    """Return text as it must be written, in one of `STYLES`, to come out unchanged."""
    if style == "markdown":
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
    if style == "text":
        return text
    if power := re.fullmatch(r"([≤≥] )?2\^([\d.]+)", text):
        return f"{escaped(power[1] or '', style)}$2^{{{power[2]}}}$"
    runs = _LIGATURE.split(unicodedata.normalize("NFC", text))
    spelled = "{}".join("".join(_LATEX.get(c, c) for c in run) for run in runs)
    return re.sub("([A-Za-z])\u0302", r"\\^{\1}", spelled)
