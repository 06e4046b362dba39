"""Have Lean check the library, the formal evidence of every claim, and every cell of the atlas."""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from softdeep import proofs, regions
from softdeep.proofs import lean_runner


def cell(entry: regions.SearchResult) -> tuple[str | None, float]:
    """Return what is wrong with the proof of an entry, if anything, and its seconds."""
    began = time.monotonic()
    proof = proofs.prove(entry.architecture)
    fault = proof.fault
    if (proof.lower, proof.upper) != (entry.count, entry.upper_bound):
        fault = f"Lean has {proof.lower} to {proof.upper}"
    return fault and f"{entry.architecture}: {fault}", time.monotonic() - began


def main() -> str | None:
    """Return the faults, if there are any."""
    print(f"Building the library with {lean_runner.find_lean()}", flush=True)
    library = lean_runner.library_audit()
    if library.fault:
        return library.fault
    print("The library has no gap, and no axiom beyond Lean's standard three.", flush=True)

    faults = []
    formal = [
        (claim.id, check.run(0, 0))
        for claim in proofs.catalogue().values()
        for check in claim.checks
        if check.kind == "formal"
    ]
    faults += [f"{name}: {found.detail}" for name, found in formal if found.outcome != "passed"]
    print(f"Formal evidence of claims: {len(formal) - len(faults)} of {len(formal)} passed.")

    atlas = regions.atlas()
    print(f"Proving the {len(atlas)} cells of the atlas", flush=True)
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        outcomes = list(pool.map(cell, atlas))
    proved = [entry for entry, (fault, _) in zip(atlas, outcomes, strict=True) if not fault]
    print(
        f"{len(proved)} are proved, {sum(entry.optimal for entry in proved)} of them as maxima. "
        f"The slowest took {max(seconds for _, seconds in outcomes):.0f} s."
    )
    return "\n".join(faults + [fault for fault, _ in outcomes if fault]) or None


if __name__ == "__main__":
    sys.exit(main())
