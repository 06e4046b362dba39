"""Time the counts of ReLU networks beside their peers:  python benchmarks/networks.py [WORD...]

The peers, regioncam and relucent, are used if they are installed. The rows on MNIST and ACAS Xu
need SOFTDEEP_DATA. The exit status is 1 if a count differs from a published one or from relucent's.
"""

import gzip
import os
import sys
import warnings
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


def activation(instance: Instance) -> int:
    return regions.count_regions(*instance).value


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
    import torch

    net, modules = instance[0], []
    for k, bias in enumerate(net.biases, start=1):
        layer = torch.nn.Linear(*net.layers[k - 1 : k + 1])
        layer.weight.data, layer.bias.data = map(torch.tensor, (net.weights[k, k - 1], bias))
        modules += [layer, torch.nn.ReLU()]
    found = relucent.Complex(torch.nn.Sequential(*modules[:-1]))
    found.bfs()
    return len(found)


# The work, how to build it, the peer, and the count in the logs of NNV.
ROWS = [
    ("2-32-32-32-1 on ±10", gaussian, ((2, 32, 32, 32, 1), Box(-10, 10)), by_regioncam, None),
    ("2-128-128-128-1 on ±10", gaussian, ((2, *[128] * 3, 1), Box(-10, 10)), by_regioncam, None),
    ("2-16-16-1 on space", gaussian, ((2, 16, 16, 1), "space"), by_relucent, None),
    ("4-10-10-1 on space", gaussian, ((4, 10, 10, 1), "space"), by_relucent, None),
    ("8-8-8-1 on space", gaussian, ((8, 8, 8, 1), "space"), None, None),
    ("MNIST 784-128-128-10 on a triangle", mnist, (), None, None),
    ("ACAS Xu 5_7 on box A", acas_xu, ("5_7", BOX_A), None, 34),
    ("ACAS Xu 2_2 on box A", acas_xu, ("2_2", BOX_A), None, 2391),
    ("ACAS Xu 4_1 on box B", acas_xu, ("4_1", BOX_B), None, 848),
]


def _beside(job: Job, ours: Measurement) -> tuple[str, bool]:
    """Return the peer's cell, and whether it agrees. regioncam, in float32, need not."""
    name = job.solve.__name__.removeprefix("by_")
    try:
        other = measured(job)
    except ImportError:
        return f"{name} is not installed", True
    ratio = _ratio(other.seconds / ours.seconds)
    text = f"{name}: {other.answer:,} in {_seconds(other.seconds)}; we are {ratio}"
    return text, name == "regioncam" or other.answer == ours.answer


def main(words: list[str]) -> int:
    print("| Work | Activation | Time | Linear | Time | Peak MB | Beside |\n" + "|---" * 7 + "|")
    all_agree = True
    for name, build, arguments, peer, published in ROWS:
        if words and not any(word.lower() in name.lower() for word in words):
            continue
        try:
            ours, joined = (measured(Job(f, build, arguments)) for f in (activation, linear))
        except (ImportError, FileNotFoundError) as error:
            print(f"| {name} | | | | | | not measured: {error} |")
            continue
        beside, agrees = _beside(Job(peer, build, arguments), ours) if peer else ("", True)
        agrees &= published in (None, ours.answer)
        cells = [cell for m in (ours, joined) for cell in (f"{m.answer:,}", _seconds(m.seconds))]
        cells += [f"{max(ours.megabytes, joined.megabytes):.0f}", beside]
        print(f"| {name} | {' | '.join(cells)}{'' if agrees else ' ANSWERS DIFFER'} |", flush=True)
        all_agree &= agrees
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
