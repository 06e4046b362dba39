"""Commands that convert files and run sweeps."""

from softdeep.cli.files.convert import convert
from softdeep.cli.files.sweep import sweep

COMMANDS = [convert, sweep]
