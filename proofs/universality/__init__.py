"""MacKay, Frean and Sterne's questions: which distributions an RBM can have."""

from softdeep.proofs.universality.information import (
    CAPACITY_BITS,
    CAPACITY_STARTS,
    capacity_curves,
    check_size,
    information_trials,
)
from softdeep.proofs.universality.targets import from_table
