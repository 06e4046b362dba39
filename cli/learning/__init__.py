"""Commands that train and evaluate machines."""

import click

from softdeep.cli.learning.evaluation import evaluate
from softdeep.cli.learning.samples import sample
from softdeep.cli.learning.studies import study
from softdeep.cli.learning.training import train

COMMANDS: list[click.Command] = [train, evaluate, sample, study]
