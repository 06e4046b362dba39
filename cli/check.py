"""`softdeep check`."""

from dataclasses import asdict
from typing import Any

import click

from softdeep.cli.prove import bracket
from softdeep.cli.terminal import FAILED, json_option, print_json, printable, showing_progress


@click.command()
@click.argument("file")
@json_option
def check(file: str, as_json: bool) -> int:
    """Verify a certificate from 'count --certificate', or a FILE.lean from 'prove'.

    The exit status is 1 if it is false. A Lean file is code, and is run with your rights: check
    only those that you trust.
    """
    with showing_progress():
        document, proved = (_proof if file.lower().endswith(".lean") else _certificate)(file)
    if as_json:
        print_json(document)
    elif document["valid"]:
        click.echo(f"valid: {proved}")
    else:
        click.echo("\n".join(map(printable, f"invalid: {document['fault']}".split("\n"))))
    return 0 if document["valid"] else FAILED


def _certificate(file: str) -> tuple[dict[str, Any], str]:
    from softdeep import regions

    result = regions.check_certificate(file)
    count = str(result.count) if result.valid else None
    document = {"valid": result.valid, "count": count, "fault": result.fault}
    return document, f"exactly {count} regions"


def _proof(file: str) -> tuple[dict[str, Any], str]:
    from softdeep.files import read_text, reading
    from softdeep.proofs.maximum import check_proof
    from softdeep.regions.display import KIND_NAMES

    with reading(file) as opened:
        source = read_text(opened)
    result = check_proof(source)
    layers = tuple(result.layers or (0, 0))
    shape = (
        f"the {KIND_NAMES[result.kind]} {layers}"
        if result.kind
        else f"the file's architecture, with {layers[0]} visible and {layers[1]} hidden units,"
    )
    proved = f"the most regions of {shape} is {bracket(result.lower, result.upper)}"
    bounds = {"lower": str(result.lower), "upper": str(result.upper)} if not result.fault else {}
    return {"valid": result.fault is None} | asdict(result) | bounds, proved
