"""Commands that draw figures and open the explorer."""

import click

COMMANDS: list[click.Command] = []
