"""Commands that count regions and compute energies."""

from softdeep.cli.counting.counts import chambers, check, count, estimate
from softdeep.cli.counting.energy import energy

COMMANDS = [count, estimate, check, chambers, energy]
