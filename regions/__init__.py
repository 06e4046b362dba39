"""Boltzmann machines, their energies, and exact counts of their linear regions.

The names below are the public interface; the modules behind them may change.
"""

from softdeep.regions.certificates.files import (
    CertificateCheck,
    check_certificate,
    write_certificate,
)
from softdeep.regions.counting.count import count_regions
from softdeep.regions.counting.domains import Box, Line, Plane, Points, Segment
from softdeep.regions.counting.estimate import RegionEstimate, estimate_regions
from softdeep.regions.counting.explanation import Explanation, explain_count
from softdeep.regions.counting.geometry import Interval, Polygon
from softdeep.regions.counting.results import Region, RegionCount
from softdeep.regions.counting.shortcuts.arrangement import ChamberCount, count_chambers
from softdeep.regions.energies.bounds import FreeEnergyBounds, free_energy_bounds
from softdeep.regions.energies.minimum import (
    GroundState,
    ground_state,
    hard_min_free_energy,
    hard_min_state,
)
from softdeep.regions.energies.states import energy
from softdeep.regions.energies.sums import free_energy, log_partition, log_probability, probability
from softdeep.regions.errors import InputError, SoftdeepError, TooLargeError, UndecidedError
from softdeep.regions.extremes.atlas import atlas
from softdeep.regions.extremes.bounds import UpperBound, upper_bound
from softdeep.regions.extremes.search import SearchResult, search
from softdeep.regions.formats.libraries import (
    from_dimod,
    from_networkx,
    from_sklearn,
    to_dimod,
    to_sklearn,
)
from softdeep.regions.formats.machine_files import load, save
from softdeep.regions.formats.named_arrays import from_arrays, to_arrays
from softdeep.regions.formats.table import Table, read_table
from softdeep.regions.machines.architecture import Architecture
from softdeep.regions.machines.constructions import (
    bundle,
    gbm,
    general_position_rbm,
    random_machine,
    rbm,
)
from softdeep.regions.machines.graph import independent_parts, to_networkx
from softdeep.regions.machines.machine import Machine
from softdeep.regions.machines.matrix import from_matrix, to_matrix
from softdeep.regions.machines.spins import Spins, from_spins, to_spins
from softdeep.regions.progress import watch_progress

__all__ = [
    "Architecture",
    "Box",
    "CertificateCheck",
    "ChamberCount",
    "Explanation",
    "FreeEnergyBounds",
    "GroundState",
    "InputError",
    "Interval",
    "Line",
    "Machine",
    "Plane",
    "Points",
    "Polygon",
    "Region",
    "RegionCount",
    "RegionEstimate",
    "SearchResult",
    "Segment",
    "SoftdeepError",
    "Spins",
    "Table",
    "TooLargeError",
    "UndecidedError",
    "UpperBound",
    "atlas",
    "bundle",
    "check_certificate",
    "count_chambers",
    "count_regions",
    "energy",
    "estimate_regions",
    "explain_count",
    "free_energy",
    "free_energy_bounds",
    "from_arrays",
    "from_dimod",
    "from_matrix",
    "from_networkx",
    "from_sklearn",
    "from_spins",
    "gbm",
    "general_position_rbm",
    "ground_state",
    "hard_min_free_energy",
    "hard_min_state",
    "independent_parts",
    "load",
    "log_partition",
    "log_probability",
    "probability",
    "random_machine",
    "rbm",
    "read_table",
    "save",
    "search",
    "to_arrays",
    "to_dimod",
    "to_matrix",
    "to_networkx",
    "to_sklearn",
    "to_spins",
    "upper_bound",
    "watch_progress",
    "write_certificate",
]
