"""Time the counts of ReLU networks beside their peers:  python benchmarks/networks.py [WORD...]

The peers, regioncam and relucent, are used if they are installed. The rows on MNIST and ACAS Xu
need SOFTDEEP_DATA. The exit status is 1 if a count differs from a published one or from relucent's.
"""

import gzip
import math
import os
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softdeep import regions
from softdeep.regions import Box, ReluNetwork

from run import Measurement, _ratio, _seconds, measured
from tasks import Job

BOX_A = Box([1500, "-0.06", "3.1", 1000, 700], [1800, "0.06", "3.14", 1200, 800])
BOX_B = Box([1500, "-0.06", 0, 1000, 700], [1800, "0.06", 0, 1200, 800])
Instance = tuple[ReluNetwork, object]


def _data(name: str) -> Path:
    path = Path(os.environ.get("SOFTDEEP_DATA", ""), name)
    if not path.exists():
        raise FileNotFoundError(f"no {name} in SOFTDEEP_DATA")
    return path


def gaussian(layers: tuple[int, ...], domain: object) -> Instance:
    """Return a random network in float32, which every peer can hold."""
    net = regions.random_network(layers, rng=0)
    weights = {pair: np.float32(block) for pair, block in net.weights.items()}
    return ReluNetwork(layers, weights, map(np.float32, net.biases)), domain


def acas_xu(name: str, box: Box) -> Instance:
    return regions.load(_data(f"acasxu/ACASXU_run2a_{name}_batch_2000.nnet")), box


def mnist() -> Instance:
    """Return a classifier after two passes over MNIST, and a triangle of three of the digits."""
    from sklearn.neural_network import MLPClassifier

    labels = gzip.decompress(_data("mnist/train-labels-idx1-ubyte.gz").read_bytes())[8:]
    images = gzip.decompress(_data("mnist/train-images-idx3-ubyte.gz").read_bytes())[16:]
    rows = np.frombuffer(images, np.uint8).reshape(-1, 784) / np.float32(255)
    with warnings.catch_warnings(action="ignore"):
        model = MLPClassifier((128, 128), max_iter=2, random_state=0).fit(rows, list(labels))
    return regions.from_sklearn(model), regions.Triangle(*rows[:3])


def activation(instance: Instance) -> tuple[int, ...] | None:
    return regions.count_regions(*instance).by_layer


def linear(instance: Instance) -> int:
    return regions.count_regions(*instance, definition="linear").value


def by_regioncam(instance: Instance) -> int:
    import regioncam

    net, box = instance
    plane = regioncam.Regioncam(size=float(box.high[0]))
    for k, bias in enumerate(net.biases[:-1], start=1):
        plane.linear(np.ascontiguousarray(net.weights[k, k - 1].T), bias.copy())
        plane.relu()
    return plane.num_faces


def by_relucent(instance: Instance) -> int:
    import relucent

    net = instance[0]
    found = relucent.Complex([(net.weights[k + 1, k], b) for k, b in enumerate(net.biases)])
    found.bfs()
    return len(found)


@dataclass(frozen=True)
class Row:
    """Some work, and the peer beside it or the counts after each layer in the logs of NNV."""

    name: str
    build: Callable[..., Instance]
    arguments: tuple[object, ...] = ()
    peer: Callable[[Instance], int] | None = None
    published: tuple[int, ...] | None = None
    most_seconds: float = math.inf


ROWS = [
    Row("2-32-32-32-1 on ±10", gaussian, ((2, 32, 32, 32, 1), Box(-10, 10)), by_regioncam),
    Row("2-128-128-128-1 on ±10", gaussian, ((2, 128, 128, 128, 1), Box(-10, 10)), by_regioncam),
    Row("2-16-16-1 on space", gaussian, ((2, 16, 16, 1), "space"), by_relucent),
    Row("4-10-10-1 on space", gaussian, ((4, 10, 10, 1), "space"), by_relucent),
    Row("8-8-8-1 on space", gaussian, ((8, 8, 8, 1), "space")),
    Row("MNIST 784-128-128-10 on a triangle", mnist),
    Row("ACAS Xu 5_7 on box A", acas_xu, ("5_7", BOX_A), None, (3, 20, 33, 34, 34, 34)),
    Row("ACAS Xu 2_2 on box A", acas_xu, ("2_2", BOX_A), None, (4, 8, 62, 365, 529, 2391), 1),
    Row("ACAS Xu 4_1 on box B", acas_xu, ("4_1", BOX_B), None, (13, 27, 37, 93, 506, 848)),
]
LEAST_RATIOS = {by_regioncam: 1, by_relucent: 500}
MOST_FOR_LINEAR, MAX_MEGABYTES = 5, 2000


def processor_time() -> float:
    """Return the time of this process and of its ended children, since relucent has workers."""
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def cells(row: Row) -> tuple[list[str], bool]:
    """Return the cells after a row's name, and whether its answers agree."""

    def of(solve: Callable[[Instance], object]) -> Measurement:
        return measured(Job(solve, row.build, row.arguments), processor_time)

    ours, joined = of(activation), of(linear)
    count, megabytes = ours.answer[-1], max(ours.megabytes, joined.megabytes)
    met = joined.seconds <= MOST_FOR_LINEAR * ours.seconds and megabytes < MAX_MEGABYTES
    met &= ours.seconds < row.most_seconds
    agree, beside, if_met = row.published in (None, ours.answer), "", "met"
    if row.peer:
        name = row.peer.__name__.removeprefix("by_")
        try:
            other = of(row.peer)
        except ImportError:
            beside, if_met = f"{name} is not installed", "not measured"
        else:
            ratio = other.seconds / ours.seconds
            beside = f"{name}: {other.answer:,} in {_seconds(other.seconds)}; {_ratio(ratio)}"
            met &= ratio >= LEAST_RATIOS[row.peer]
            # regioncam works in float32, and need not be right.
            agree &= row.peer is by_regioncam or other.answer == count
    outcome = "ANSWERS DIFFER" if not agree else if_met if met else "MISSED"
    counts = f"{count:,}", _seconds(ours.seconds), f"{joined.answer:,}", _seconds(joined.seconds)
    return [*counts, f"{megabytes:.0f}", beside, outcome], agree


def main(words: list[str]) -> int:
    rows = [row for row in ROWS if any(w.lower() in row.name.lower() for w in words or [""])]
    if rows:
        print("| Work | Activation | Time | Linear | Time | Peak MB | Beside | Targets |")
        print("|---" * 8 + "|")
    all_agree = True
    for row in rows:
        try:
            found, agree = cells(row)
        except (ImportError, FileNotFoundError) as error:
            found, agree = [*[""] * 5, str(error), "not measured"], True
        print(f"| {row.name} | {' | '.join(found)} |", flush=True)
        all_agree &= agree
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
