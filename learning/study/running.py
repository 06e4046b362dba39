"""`run_study`: tune, train and measure every machine of a design."""

import os
import time
from dataclasses import replace
from itertools import product

from softdeep.learning.data.dataset import Dataset
from softdeep.learning.data.loading import load_data
from softdeep.learning.evaluation.ais import estimate_log_partition
from softdeep.learning.evaluation.exact import Tally, log_likelihoods
from softdeep.learning.study import measures
from softdeep.learning.study.design import FULL, QUICK, Design, Variant, variants
from softdeep.learning.study.results import Cell, Study, Trial, load_study, save_study
from softdeep.learning.training.settings import Settings
from softdeep.learning.training.trainer import Trainer
from softdeep.regions.counting.count import count_regions
from softdeep.regions.counting.domains import Points
from softdeep.regions.energies.minimum import hard_min_free_energy
from softdeep.regions.energies.sums import free_energy, log_partition
from softdeep.regions.errors import InputError
from softdeep.regions.formats.files import PathLike, as_path
from softdeep.regions.machines.machine import Machine
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import whole_number

GRADIENT_ROWS = 100
# The second look at the gradient comes after this share of the updates.
EARLY = 20


def run_study(
    *,
    quick: bool = False,
    seeds: int | None = None,
    updates: int | None = None,
    path: PathLike | None = None,
) -> Study:
    """Compare RBMs, DBMs and sDBMs where likelihoods are exact; docs/study.md has the method.

    The full study takes about half an hour on one core, and needs NLTCS. The `quick` one takes
    seconds, on bars and stripes alone. `seeds` and `updates` change the effort of either. Results
    are kept in the JSON file `path` as they come, and a study that is there already goes on.
    """
    design = QUICK if quick else FULL
    if seeds is not None:
        design = replace(design, seeds=whole_number(seeds, "seeds", least=2))
    if updates is not None:
        design = replace(design, updates=whole_number(updates, "updates", least=1))
    return run_design(design, path)


def run_design(design: Design, path: PathLike | None = None) -> Study:
    """Return the results of any design."""
    study = Study(design, ())
    if path is not None and os.path.exists(as_path(path)):
        study = load_study(path)
        if study.design != design:
            raise InputError(f"{path} holds a study of another size or effort; use another name")
    data = {name: load_data(name) for name in dict(design.groups)}
    plan = [
        (data[name], n_hidden, variant)
        for name, n_hidden in design.groups
        for variant in variants(design, data[name].n_visible, n_hidden)
    ]
    while True:
        if path is not None:
            save_study(study, path)
        report_progress("study", len(study.cells) / len(plan))
        if len(study.cells) >= len(plan):
            return study
        study = Study(design, (*study.cells, _cell(design, *plan[len(study.cells)])))


def _snapshots(data: Dataset, variant: Variant, settings: Settings, seed: int) -> list[Machine]:
    """Return the machine at the start of a run, early in it, and at its end."""
    trainer, machines = Trainer(data.train, variant.architecture, settings, seed), []
    for stop in (0, settings.updates // EARLY, settings.updates):
        while trainer.update < stop:
            trainer.step()
        machines.append(trainer.network.to_machine())
    return machines


def _short(value: float) -> float:
    return float(f"{value:.7g}")


def _cell(design: Design, data: Dataset, n_hidden: int, variant: Variant) -> Cell:
    began, valid, test = time.process_time(), *(Tally.of(data.splits[s]) for s in ("valid", "test"))
    tuning = []
    for rate, l2 in product(design.rates, design.l2s):
        machine = _snapshots(data, variant, design.settings(rate, l2, variant.eta), 0)[-1]
        tuning.append((rate, l2, _short(log_likelihoods(machine, [valid])[0])))
    cell = Cell(data.name, n_hidden, len(test.rows), variant, tuple(tuning), (), 0.0)
    settings = design.settings(*cell.chosen, variant.eta)
    trials = [
        _trial(design, data, test, variant, settings, seed + 1) for seed in range(design.seeds)
    ]
    return replace(cell, trials=tuple(trials), cpu_seconds=round(time.process_time() - began, 1))


def _trial(
    design: Design, data: Dataset, test: Tally, variant: Variant, settings: Settings, seed: int
) -> Trial:
    *young, machine = _snapshots(data, variant, settings, seed)
    gradients: list[tuple[float, ...]] = [(), ()]
    if variant.depth == max(design.depths) and variant.matched is None:
        rows = data.train[:GRADIENT_ROWS]
        gradients = [tuple(map(_short, measures.gradient_sizes(m, rows))) for m in young]
    log_z, soft = log_partition(machine), free_energy(machine, test.rows)
    gaps = hard_min_free_energy(machine, test.rows) - soft
    on_segments, on_planes = measures.slice_counts(machine, test.rows)
    ais = estimate_log_partition(machine, data, steps=design.ais_steps, rng=seed)
    mixing_time, settled = measures.mixing_time(machine, data.train, design.chain_sweeps, seed)
    sizes = {f"{k},{l}": _short((w**2).mean() ** 0.5) for (k, l), w in machine.weights.items()}
    return Trial(
        test=_short(-soft[test.places].mean() - log_z),
        regions_on_data=count_regions(machine, Points(test.rows)).value,
        regions_on_segments=on_segments,
        regions_on_planes=on_planes,
        gap=_short(gaps[test.places].mean()),
        weight_sizes=sizes,
        ais_error=_short(ais.log_partition - log_z),
        ais_covers=ais.interval[0] <= log_z <= ais.interval[1],
        mixing_time=_short(mixing_time),
        mixing_settled=settled,
        first_gradient=gradients[0],
        early_gradient=gradients[1],
    )
