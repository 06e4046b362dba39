"""`softdeep verify` and `softdeep report`."""

import dataclasses
import os
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from softdeep.cli.terminal import (
    FAILED,
    json_option,
    print_json,
    print_table,
    printable,
    seed_option,
    showing_progress,
)

if TYPE_CHECKING:
    from softdeep.proofs import Verification

_examples_option = click.option(
    "--examples",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="Cases for each sampled check.",
)


@contextmanager
def _checking() -> Iterator[None]:
    """Show progress, and keep hypothesis's caches out of the user's folder."""
    from hypothesis.configuration import set_hypothesis_home_dir

    with tempfile.TemporaryDirectory() as scratch, showing_progress():
        set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@_examples_option
@seed_option
@json_option
def verify(ids: tuple[str, ...], examples: int, seed: int, as_json: bool) -> int:
    """Check the paper's claims by computation.

    With no ID, such as thm7, all are checked. The exit status is 1 if a check fails.
    """
    with _checking():
        from softdeep.proofs.registry import catalogue, look_up, verify_each

        claims = [look_up(claim_id) for claim_id in dict.fromkeys(ids or catalogue())]
        results = verify_each(claims, examples=examples, seed=seed)
    if as_json:
        print_json({"seed": seed, "examples": examples, "claims": list(map(_as_dict, results))})
    else:
        for result in results:
            _explain(result)
        click.echo("Sampled and exhaustive checks are evidence, and not proofs for all sizes.")
    return _status(results)


@click.command()
@click.option("--out", default="report", show_default=True, metavar="DIR", help="Where to write.")
@_examples_option
@seed_option
def report(out: str, examples: int, seed: int) -> int:
    """Check the theorems, draw the figures, and write DIR/index.html."""
    with _checking():
        from softdeep.figures import write_report

        results = write_report(out, examples=examples, seed=seed)
    print_table((r.claim.id, _verdict(r), r.claim.title) for r in results)
    click.echo(f"\nWrote {printable(os.path.join(out, 'index.html'))}")
    return _status(results)


def _status(results: list["Verification"]) -> int:
    return 0 if all(result.passed for result in results) else FAILED


def _verdict(result: "Verification") -> str:
    return result.verdict + (
        "" if result.passed else f" (FAILED; recorded: {result.claim.recorded})"
    )


def _as_dict(result: "Verification") -> dict[str, Any]:
    claim = result.claim
    keys = ("id", "domain", "source", "title", "statement", "correction", "recorded")
    return {key: getattr(claim, key) for key in keys} | {
        "verdict": result.verdict,
        "passed": result.passed,
        "evidence": [dataclasses.asdict(evidence) for evidence in result.evidence],
    }


def _explain(result: "Verification") -> None:
    def paragraph(text: str, lead: str = "  ") -> None:
        indents = {"initial_indent": lead, "subsequent_indent": " " * len(lead)}
        click.echo(textwrap.fill(text, 100, **indents))  # type: ignore[arg-type]

    claim = result.claim
    click.secho(f"{claim.id}: {_verdict(result)}  ({claim.source}, on {claim.domain})", bold=True)
    paragraph(claim.statement)
    if claim.correction:
        paragraph(f"Correction: {claim.correction}")
    for e in result.evidence:
        cases = f", {e.cases} cases" if e.cases > 1 else ""
        detail = f" [{e.detail}]" if e.detail else ""
        paragraph(
            f"{e.description} ({e.kind}{cases}){detail}", "  ok    " if e.passed else "  FAIL  "
        )
    click.echo()
