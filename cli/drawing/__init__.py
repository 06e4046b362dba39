"""Commands that draw figures and open the explorer."""

import click

from softdeep.cli.drawing.pictures import figures, plot

COMMANDS: list[click.Command] = [figures, plot]
