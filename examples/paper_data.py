"""Train and score the paper's architectures on Caltech silhouettes and binarised MNIST.

    python examples/paper_data.py FOLDER [--data NAME] [--width N] [--updates N] [--steps N]

FOLDER receives each machine and its figures, and the table is printed at the end. Run the same
command again to resume. docs/paper-data.md has the method and the results.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from softdeep import learning, regions

DATA = ("caltech", "mnist")
RATES = (0.01, 0.03, 0.1)
SETTINGS = learning.Settings(positive_sweeps=2, negative_sweeps=3, l2=1e-4, eta=1.0)
# Kind, depth, and the width of a layer as a multiple of --width.
MODELS = [
    ("rbm", 1, 1),
    ("dbm", 2, 1),
    ("sdbm", 2, 1),
    ("sdbm", 3, 1),
    ("sdbm", 4, 1),
    ("rbm", 1, 4),
]


def pilot_score(
    data: learning.Dataset, shape: regions.Architecture, rate: float, updates: int, steps: int
) -> float:
    """Return the validation figure of a short run.

    It is the lower of the two AIS figures, as forward AIS alone favours machines that mix badly.
    """
    run = learning.train(data, shape, preset=SETTINGS, learning_rate=rate, updates=updates, rng=1)
    result = learning.evaluate(run.machine, data, split="valid", steps=steps, rng=1)
    reverse = result.reverse_log_likelihood
    return result.log_likelihood if reverse is None else min(result.log_likelihood, reverse)


def measure(
    data: learning.Dataset, shape: regions.Architecture, stem: Path, updates: int, steps: int
) -> dict[str, Any]:
    """Choose a learning rate on validation data, train with it, and score the machine."""
    began = time.process_time()
    pilots = {r: pilot_score(data, shape, r, updates // 12, -(-steps // 10)) for r in RATES}
    rate = max(pilots, key=pilots.__getitem__)
    checkpoint = f"{stem}.checkpoint.npz"
    machine = learning.train(
        data,
        shape,
        preset=SETTINGS,
        learning_rate=rate,
        updates=updates,
        checkpoint=checkpoint,
        rng=0,
    ).machine
    regions.save(machine, f"{stem}.npz")
    test = learning.evaluate(machine, data, steps=steps, rng=0)

    def score(split: str) -> float:
        # Other rows need no AIS of their own: one step of it is run, and its log Z replaced.
        found = learning.evaluate(
            machine, data.splits[split][:10_000], steps=1, reverse=False, rng=0
        )
        return found.log_likelihood + found.log_partition - test.log_partition

    return {
        "format": 1,
        "data": data.description,
        "kind": shape.kind,
        "layers": shape.layers,
        "pilots": pilots,
        "rate": rate,
        "method": test.method,
        "train": score("train"),
        "valid": score("valid"),
        "test": test.log_likelihood,
        "interval": [str(end) for end in test.interval or ()],
        "effective_sample_size": test.effective_sample_size,
        "reverse": test.reverse_log_likelihood,
        "warnings": test.warnings,
        "cpu_seconds": time.process_time() - began,
    }


def table_row(result: dict[str, Any]) -> str:
    """Return one machine's line of the Markdown table."""
    ends = ", ".join(f"{float(end):.2f}" for end in result["interval"])
    cells = [
        f"{result['kind']} {'-'.join(map(str, result['layers'][1:]))}",
        f"{result['rate']:g}",
        f"{result['train']:.2f}",
        f"{result['valid']:.2f}",
        f"{result['test']:.2f}",
        f"({ends})" if ends else "exact",
        f"{result['effective_sample_size']:.0f}" if ends else "",
        f"{result['reverse']:.2f}" if ends else "",
        "yes" if result["warnings"] else "no",
        f"{result['cpu_seconds']:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    """Run whatever FOLDER does not hold yet, and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", choices=DATA, help="one data set; the default is both")
    parser.add_argument("--width", type=int, default=128, help="units in each hidden layer")
    parser.add_argument("--updates", type=int, default=18_000, help="updates of each final run")
    parser.add_argument("--steps", type=int, default=10_000, help="AIS steps in each direction")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    # The table has a column for them.
    warnings.simplefilter("ignore", learning.EstimateWarning)
    for name in [options.data] if options.data else DATA:
        data = learning.load_data(name, binarize="stochastic")
        print(f"\n{data.description}\n")
        print("| Machine | Rate | Train | Valid | Test | 3σ | ESS | Reverse | Flagged | CPU s |")
        print("|---" * 10 + "|")
        for kind, depth, factor in MODELS:
            width = factor * options.width
            shape = regions.Architecture((data.n_visible, *[width] * depth), kind)
            label = f"{name}-{kind}-{depth}x{width}-{options.updates}"
            record = options.folder / f"{label}-{options.steps}.json"
            if not record.exists():
                result = measure(
                    data, shape, options.folder / label, options.updates, options.steps
                )
                draft = record.with_suffix(".tmp")
                draft.write_text(json.dumps(result))
                draft.replace(record)
            print(table_row(json.loads(record.read_text())), flush=True)


if __name__ == "__main__":
    try:
        main()
    except regions.SoftdeepError as error:
        sys.exit(f"error: {error}")
