"""Claims and their evidence, for people and for programs."""

import dataclasses
import textwrap
from collections import Counter
from typing import Any

import click

from softdeep.cli.terminal import print_table, printable
from softdeep.proofs import Claim, Evidence, Verification

_MARKS = {"passed": "ok", "stands": "ok", "failed": "FAIL", "undecided": "open", "not checked": ""}


def describe(claim: Claim) -> dict[str, Any]:
    """Return what is known of a claim before its checks run."""
    keys = ("id", "domain", "source", "title", "statement", "hypotheses", "correction", "recorded")
    return {key: getattr(claim, key) for key in keys} | {"kinds": claim.kinds}


def as_dict(result: Verification) -> dict[str, Any]:
    """Return a claim with the outcome of its checks."""
    return describe(result.claim) | {
        "verdict": result.verdict,
        "passed": result.passed,
        "evidence": [dataclasses.asdict(evidence) for evidence in result.evidence],
    }


def print_list(claims: list[Claim]) -> None:
    """Print a line for each claim, with the verdict on record."""
    rows = [(c.id, c.recorded, c.domain, c.title) for c in claims]
    print_table(map(printable, row) for row in [("id", "recorded", "domain", "claim"), *rows])


def print_summary(results: list[Verification]) -> None:
    """Print a line for each claim, with its verdict and its kinds of evidence."""
    rows = [(r.claim.id, _verdict(r), r.claim.title, ", ".join(r.claim.kinds)) for r in results]
    print_table(map(printable, row) for row in [("id", "verdict", "claim", "evidence"), *rows])
    click.echo()


def print_totals(results: list[Verification]) -> None:
    """Print how many claims got each verdict, and whether that was expected."""
    totals = ", ".join(f"{v}: {n}" for v, n in Counter(r.verdict for r in results).items())
    failed = [printable(result.claim.id) for result in results if not result.passed]
    ending = f"FAILED: {', '.join(failed)}" if failed else "Every verdict is as recorded"
    click.echo(f"{totals}. {ending}.")
    click.echo(
        "Sampled, exhaustive and certified checks are evidence, and not proofs for all sizes."
    )


def explain(result: Verification, *, derivations: bool) -> None:
    """Print a claim with each of its checks."""
    claim = result.claim
    place = ", ".join(filter(None, (claim.source, f"on {claim.domain}")))
    click.secho(printable(f"{claim.id}: {_verdict(result)}  ({place})"), bold=True)
    _paragraph(claim.statement)
    if claim.hypotheses:
        _paragraph(f"Hypotheses: {'; '.join(claim.hypotheses)}.")
    if claim.correction:
        _paragraph(f"Correction: {claim.correction}")
    for evidence in result.evidence:
        _paragraph(_sentence(evidence), f"  {_MARKS[evidence.outcome]:6}")
        if evidence.detail:
            # A failing machine is left on one line, so that it can be pasted into a file.
            click.echo(f"        {printable(evidence.detail)}")
        for line in evidence.derivation if derivations else ():
            _paragraph(line.reason, " " * 10)
            click.echo(" " * 14 + line.text)
    click.echo()


def _verdict(result: Verification) -> str:
    return result.verdict + (
        "" if result.passed else f" (FAILED; recorded: {result.claim.recorded})"
    )


def _sentence(evidence: Evidence) -> str:
    unit = "steps" if evidence.kind == "symbolic" else "cases"
    cases = f", {evidence.cases} {unit}" if evidence.cases > 1 else ""
    return f"{evidence.description} ({evidence.kind}{cases})"


def _paragraph(text: str, lead: str = "  ") -> None:
    text = printable(" ".join(text.split()))
    click.echo(textwrap.fill(text, 100, initial_indent=lead, subsequent_indent=" " * len(lead)))
