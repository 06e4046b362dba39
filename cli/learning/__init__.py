"""Commands that train and evaluate machines."""

import click

COMMANDS: list[click.Command] = []
