"""Commands that convert files and run sweeps."""

from softdeep.cli.files.convert import convert

COMMANDS = [convert]
