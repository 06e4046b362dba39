"""Commands that draw figures and open the explorer."""

import click

from softdeep.cli.drawing.explorer import explore
from softdeep.cli.drawing.pictures import figures, plot

COMMANDS: list[click.Command] = [explore, figures, plot]
