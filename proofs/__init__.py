"""The claims of Kiwaki's *Soft-Deep Boltzmann Machines*, and the computed evidence for each."""

from softdeep.proofs import strategies
from softdeep.proofs.checks import Evidence
from softdeep.proofs.claim import Claim, Verification
from softdeep.proofs.registry import catalogue, verify

__all__ = ["Claim", "Evidence", "Verification", "catalogue", "strategies", "verify"]
