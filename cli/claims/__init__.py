"""Commands that check claims and look for extreme machines."""

from softdeep.cli.claims.maxima import search, table
from softdeep.cli.claims.universal import universal
from softdeep.cli.claims.verify import report, verify

COMMANDS = [report, verify, search, table, universal]
