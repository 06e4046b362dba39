"""Commands that convert files and run sweeps."""

import click

COMMANDS: list[click.Command] = []
