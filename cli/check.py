"""`softdeep check`."""

import click

from softdeep.cli.terminal import FAILED, json_option, print_json, showing_progress


@click.command()
@click.argument("file")
@json_option
def check(file: str, as_json: bool) -> int:
    """Verify a certificate from 'softdeep count --certificate'.

    The exit status is 1 if it is false.
    """
    from softdeep import regions

    with showing_progress():
        result = regions.check_certificate(file)
    if as_json:
        proved = str(result.count) if result.valid else None
        print_json({"valid": result.valid, "count": proved, "fault": result.fault})
    else:
        click.echo(
            f"valid: exactly {result.count} regions" if result else f"invalid: {result.fault}"
        )
    return 0 if result.valid else FAILED
