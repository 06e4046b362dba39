"""`run_study`: tune, train and measure every machine of a design."""

import os
import time
from dataclasses import replace
from itertools import product

import numpy as np

from softdeep import regions
from softdeep.files import Array, InputError, PathLike, as_path, report_progress, whole_number
from softdeep.learning.data.dataset import Dataset
from softdeep.learning.data.loading import load_data
from softdeep.learning.evaluation.ais import estimate_log_partition
from softdeep.learning.evaluation.likelihood import DistinctRows, log_likelihoods
from softdeep.learning.gibbs import FloatMachine, Noise
from softdeep.learning.sampling import exact_moments, settled_states
from softdeep.learning.study.design import FULL, QUICK, Cell, Design, Trial, Variant, variants
from softdeep.learning.study.results import Study, load_study, save_study
from softdeep.learning.training.settings import Settings
from softdeep.learning.training.trainer import Trainer
from softdeep.regions import Machine, Plane, Points, Segment
from softdeep.regions.machines import Pair

GRADIENT_ROWS = 100
# The second look at the gradient comes after this share of the updates.
EARLY = 20
SLICES = 5
CHAINS = 50
# Sokal's rule: sum the correlations up to this many times the autocorrelation time.
_WINDOW = 5


def run_study(
    *,
    quick: bool = False,
    seeds: int | None = None,
    updates: int | None = None,
    path: PathLike | None = None,
) -> Study:
    """Compare RBMs, DBMs and sDBMs where likelihoods are exact; results/study.md has the method.

    The full study takes about half an hour on one core, and needs NLTCS. The `quick` one takes
    seconds, on bars and stripes alone. `seeds` and `updates` change the effort of either. Results
    are kept in the JSON file `path` as they come, and a study that is there already goes on.

    Parameters
    ----------
    quick
        Whether to run the small version.
    seeds, updates
        The seeds for each machine, and the updates in each run.
    path
        The file that keeps the results.

    Returns
    -------
    Study
        Its `findings` and `tables` say what came out.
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
            raise InputError(f"{path} holds a study of another size or effort", "use another name")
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
        machines.append(trainer.model.to_machine())
    return machines


def _short(value: float) -> float:
    return float(f"{value:.7g}")


def _cell(design: Design, data: Dataset, n_hidden: int, variant: Variant) -> Cell:
    began, valid, test = (
        time.process_time(),
        *(DistinctRows.of(data.splits[s]) for s in ("valid", "test")),
    )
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
    design: Design,
    data: Dataset,
    test: DistinctRows,
    variant: Variant,
    settings: Settings,
    seed: int,
) -> Trial:
    *young, machine = _snapshots(data, variant, settings, seed)
    gradients: list[tuple[float, ...]] = [(), ()]
    if variant.depth == max(design.depths) and variant.matched is None:
        rows = data.train[:GRADIENT_ROWS]
        gradients = [tuple(map(_short, gradient_sizes(m, rows))) for m in young]
    log_z, soft = regions.log_partition(machine), regions.free_energy(machine, test.rows)
    gaps = regions.hard_min_free_energy(machine, test.rows) - soft
    on_segments, on_planes = slice_counts(machine, test.rows)
    ais = estimate_log_partition(machine, data, steps=design.ais_steps, rng=seed)
    sweeps, settled = mixing_time(machine, data.train, design.chain_sweeps, seed)
    sizes = {f"{k},{l}": _short((w**2).mean() ** 0.5) for (k, l), w in machine.weights.items()}
    return Trial(
        test=_short(-soft[test.places].mean() - log_z),
        regions_on_data=regions.count_regions(machine, Points(test.rows)).value,
        regions_on_segments=on_segments,
        regions_on_planes=on_planes,
        gap=_short(gaps[test.places].mean()),
        weight_sizes=sizes,
        ais_error=_short(ais.log_partition - log_z),
        ais_covers=ais.interval[0] <= log_z <= ais.interval[1],
        mixing_time=_short(sweeps),
        mixing_settled=settled,
        first_gradient=gradients[0],
        early_gradient=gradients[1],
    )


def slice_counts(machine: Machine, distinct_rows: Array) -> tuple[float, float]:
    """Return the mean exact counts on segments and on planes through rows, always the same rows."""
    rng = np.random.default_rng(0)
    # Three distinct corners of a cube are never in line.
    corners = [rng.choice(distinct_rows, 3, replace=False) for _ in range(SLICES)]
    on_segments = [regions.count_regions(machine, Segment(p, q)).value for p, q, _ in corners]
    on_planes = [regions.count_regions(machine, Plane(p, q, r)).value for p, q, r in corners]
    return sum(on_segments) / SLICES, sum(on_planes) / SLICES


def exact_gradient(machine: Machine, rows: Array) -> dict[Pair, Array]:
    """Return the gradient of the rows' mean log-likelihood by block, centred on their means."""
    model, distinct = FloatMachine.of(machine, "float64"), DistinctRows.of(rows)
    hidden, visible = model.hidden, distinct.rows.T.astype(np.float64)
    means, products = np.zeros(len(model.bias)), np.zeros((len(model.bias),) * 2)
    shares = np.bincount(distinct.places) / len(rows)
    for v, bias, share in zip(visible.T, model.hidden_bias(visible).T, shares, strict=True):
        h, hh = exact_moments(FloatMachine(hidden.layers, hidden.weights, bias[:, None]))
        x = np.concatenate([v, h])
        xx = np.outer(x, x)
        xx[len(v) :, len(v) :] = hh
        means += share * x
        products += share * xx
    model_means, model_products = exact_moments(model)
    shift = np.outer(means, means - model_means)
    gradient = products - model_products - shift - shift.T
    return {(k, l): gradient[model.spans[k], model.spans[l]] for k, l in model.weights}


def gradient_sizes(machine: Machine, rows: Array) -> list[float]:
    """Return, for each hidden layer, the root mean square gradient of its links to lower layers."""
    gradient = exact_gradient(machine, rows)
    strips = [
        np.hstack([block for (upper, _), block in gradient.items() if upper == k])
        for k in range(1, len(machine.layers))
    ]
    return [float(np.sqrt(np.square(strip).mean())) for strip in strips]


def autocorrelation_time(series: Array) -> tuple[float, bool]:
    """Return 1 + 2 Σ ρ(lag) for an array of (time, unit, chain), and whether the sum settled.

    Correlations are about each unit's mean over all chains, so chains that are stuck in different
    modes count as correlated. If the sum did not settle, the true time is likely to be longer.
    """
    length = len(series)
    spectrum = np.fft.rfft(series - series.mean(axis=(0, 2), keepdims=True), 2 * length, axis=0)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=(1, 2))
    lags = np.arange(length // 2)
    covariances = np.fft.irfft(power)[lags] / (length - lags)
    if covariances[0] <= 0:
        return float(length), False
    times = 2 * np.cumsum(covariances / covariances[0]) - 1
    settled = lags >= _WINDOW * times
    return float(times[settled.argmax() if settled.any() else -1]), bool(settled.any())


def mixing_time(machine: Machine, rows: Array, sweeps: int, seed: int) -> tuple[float, bool]:
    """Return `autocorrelation_time` of the visible units, in sweeps, for chains begun at rows."""
    model, noise = FloatMachine.of(machine), Noise(seed)
    states = settled_states(model, CHAINS, rows, sweeps // 10, noise)
    series = np.empty((sweeps, machine.n_visible, CHAINS), np.float32)
    for moment in series:
        model.sweep(states, noise)
        moment[:] = states[: machine.n_visible]
    return autocorrelation_time(series)
