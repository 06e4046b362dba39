"""The `softdeep` command. Subcommands import what they need when run, so --help is quick."""

import sys
from collections.abc import Sequence

import click

from softdeep.cli import claims, counting, drawing, files, learning
from softdeep.cli.terminal import BAD_INPUT, INTERRUPTED, printable

__all__ = ["main"]


@click.group(
    commands=[c for group in (claims, counting, drawing, files, learning) for c in group.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="softdeep")
def softdeep() -> None:
    """Count the linear regions of a Boltzmann machine exactly, and check claims about them.

    \b
    softdeep report          check the papers' claims, and draw the figures
    softdeep count gbm:5     count the regions of a built-in machine, or of a file
    softdeep explore         edit a machine, and watch its regions follow
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        # A terminal that lacks a symbol such as ≤ shows a mark in its place.
        getattr(stream, "reconfigure", lambda errors: None)(errors="replace")
    try:
        return int(softdeep.main(arguments, "softdeep", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return BAD_INPUT
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "softdeep"
        return _refuse(f"{error.format_message()} See '{command} --help'.")
    except (click.Abort, KeyboardInterrupt):
        click.echo("softdeep: interrupted", err=True)
        return INTERRUPTED
    except MemoryError:
        return _refuse("this needs more memory than there is")
    except Exception as error:
        from softdeep.regions import SoftdeepError

        if not isinstance(error, SoftdeepError):
            raise
        return _refuse(str(error))


def _refuse(message: str) -> int:
    click.echo(f"softdeep: error: {printable(message)}", err=True)
    return BAD_INPUT
