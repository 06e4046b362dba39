"""Commands that check claims and look for extreme machines."""

from softdeep.cli.claims.verify import report, verify

COMMANDS = [report, verify]
