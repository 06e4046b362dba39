"""Time and memory of each reader, at a usual size and at ten times that.

python benchmarks/files.py
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from softdeep import regions
from softdeep.regions.formats.arrangements import read_arrangement

Case = tuple[str, int, Callable[[Path, int], None], Callable[[Path], object]]


def write_bits(path: Path, n_rows: int, *, indexed: bool = False) -> None:
    text = np.full((n_rows, 2 * 784), ord(","), np.uint8)
    text[:, ::2] = np.random.default_rng(0).integers(48, 50, (n_rows, 784), np.uint8)
    text[:, -1] = ord("\n")
    with path.open("wb") as file:
        file.write(b"".join(b",%d" % j for j in range(784)) + b"\n" if indexed else b"")
        file.writelines(b"%d," % i * indexed + row.tobytes() for i, row in enumerate(text))


def write_decimals(path: Path, n_rows: int) -> None:
    np.savetxt(path, np.random.default_rng(0).normal(size=(n_rows, 10)))


def write_floats(path: Path, n_rows: int) -> None:
    np.save(path, np.random.default_rng(0).normal(size=(n_rows, 10)))


def write_ine(path: Path, n_rows: int) -> None:
    rows = np.random.default_rng(0).integers(-(10**6), 10**6, (n_rows, 10))
    np.savetxt(path, rows, "%d", header=f"begin\n{n_rows} 10 integer", footer="end", comments="")


def write_rbm(path: Path, n_hidden: int) -> None:
    regions.save(regions.random_machine(regions.Architecture((784, n_hidden)), rng=0), path)


def read_bits(path: Path) -> object:
    return regions.read_table(path, numbers="bits")


CASES: dict[str, Case] = {
    "60,000 × 784 bits": ("a.csv", 60_000, write_bits, read_bits),
    "the same from pandas": (
        "a.csv",
        60_000,
        lambda path, n: write_bits(path, n, indexed=True),
        read_bits,
    ),
    "10,000 × 10 printed floats": ("a.txt", 10_000, write_decimals, read_arrangement),
    "2,000 × 10 floats in .npy": ("a.npy", 2_000, write_floats, read_arrangement),
    "10,000 × 10 integers in .ine": ("a.ine", 10_000, write_ine, read_arrangement),
} | {
    f"784 × 500 RBM in {suffix}": (f"a{suffix}", 500, write_rbm, regions.load)
    for suffix in (".json", ".npz", ".mat", ".safetensors")
}


def peak_megabytes() -> float:
    """Return this process's own peak; on Linux, ru_maxrss starts from its parent's."""
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(name: str, path: Path) -> None:
    before, start = peak_megabytes(), time.process_time()
    CASES[name][3](path)
    print(json.dumps([time.process_time() - start, peak_megabytes() - before]))


def main() -> None:
    print("| File | CPU | Memory | CPU at 10× | Memory at 10× |\n|---|---|---|---|---|")
    for name, (file, size, write, _) in CASES.items():
        cells = []
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder) / file, size * factor)
                output = subprocess.check_output([sys.executable, __file__, name, path])
            seconds, megabytes = json.loads(output)
            cells += [f"{seconds:.2g} s", f"{megabytes:,.0f} MB"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(sys.argv[1], Path(sys.argv[2]))
    else:
        main()
