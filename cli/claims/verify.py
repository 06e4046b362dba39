"""`softdeep verify` and `softdeep report`."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from softdeep.cli.terminal import (
    FAILED,
    json_option,
    print_json,
    printable,
    seed_option,
    showing_progress,
)

if TYPE_CHECKING:
    from softdeep.proofs import Claim, Verification

_examples_option = click.option(
    "--examples",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="Cases for each sampled check.",
)


def _filter(name: str, choices: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    kind = click.Choice(choices.split())
    return click.option(f"--{name}", type=kind, multiple=True, help=f"Only claims of this {name}.")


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
@click.argument("names", metavar="[ID|FILE.py]...", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="List the claims, and run no check.")
@click.option("--explain", is_flag=True, help="Print every check, and the derivations.")
@_filter("topic", "theorems remarks errata box cube maxima universality")
@_filter("verdict", "holds corrected refuted open")
@_filter("domain", "space box cube")
@_filter("evidence", "symbolic certified exhaustive sampled observed prose counterexample")
@_examples_option
@seed_option
@json_option
def verify(
    names: tuple[str, ...],
    only_list: bool,
    explain: bool,
    examples: int,
    seed: int,
    as_json: bool,
    **filters: tuple[str, ...],
) -> int:
    """Check the papers' claims, or your own, by computation.

    An ID is one such as thm7; with none, all are checked. A Python file is run, and each
    proofs.Claim in it is checked. Filters go by the recorded verdict, and can be repeated.

    The exit status is 1 if a check disagrees with the recorded verdict.
    """
    with _checking():
        from softdeep.cli.claims import claim_output as output
        from softdeep.proofs.registry import verify_each

        # What a user's own code prints must not end up inside the JSON.
        with redirect_stdout(sys.stderr):
            claims = _selected(names, filters)
            results = [] if only_list else verify_each(claims, examples=examples, seed=seed)
    if only_list and as_json:
        print_json({"claims": list(map(output.describe, claims))})
    elif only_list:
        output.print_list(claims)
    elif as_json:
        print_json(
            {"seed": seed, "examples": examples, "claims": list(map(output.as_dict, results))}
        )
    else:
        if not (names or explain):
            output.print_summary(results)
        for result in results:
            if names or explain or not result.passed:
                output.explain(result, derivations=explain)
        output.print_totals(results)
    return _status(results)


def _selected(names: tuple[str, ...], filters: dict[str, tuple[str, ...]]) -> list["Claim"]:
    from softdeep.proofs.conjectures.files import load_claims
    from softdeep.proofs.registry import catalogue, claims_on, look_up
    from softdeep.regions import InputError

    claims = [] if names else list(catalogue().values())
    for name in dict.fromkeys(names):
        claims += load_claims(name) if name.lower().endswith(".py") else [look_up(name)]

    def is_wanted(claim: "Claim") -> bool:
        topics = [topic for topic in filters["topic"] if claim in claims_on(topic)]
        facts = {"topic": topics, "verdict": [claim.recorded], "domain": [claim.domain]}
        return all(
            set(wanted) & set(facts.get(key, claim.kinds))
            for key, wanted in filters.items()
            if wanted
        )

    if not (claims := list(filter(is_wanted, claims))):
        raise InputError("no claim passes these filters; 'softdeep verify --list' shows them all")
    return claims


@click.command()
@click.option("--out", default="report", show_default=True, metavar="DIR", help="Where to write.")
@_examples_option
@seed_option
def report(out: str, examples: int, seed: int) -> int:
    """Check every claim, draw the figures, and write DIR/index.html."""
    with _checking():
        from softdeep.cli.claims import claim_output as output
        from softdeep.figures import write_report

        results = write_report(out, examples=examples, seed=seed)
    output.print_summary(results)
    output.print_totals(results)
    click.echo(f"\nWrote {printable(os.path.join(out, 'index.html'))}")
    return _status(results)


def _status(results: list["Verification"]) -> int:
    return 0 if all(result.passed for result in results) else FAILED
