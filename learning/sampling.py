"""Samples from a machine, and the rows of a data set that are nearest to them."""

from dataclasses import dataclass

import numpy as np

from softdeep.learning.data.dataset import Data, rows_of
from softdeep.learning.listing import can_list, exact_states
from softdeep.learning.network import Network, Noise, sigmoid
from softdeep.regions.arrays import Array, Numbers, to_floats
from softdeep.regions.energies.inputs import Batch
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.machines.machine import Machine
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import Seed, whole_number

MAX_ENTRIES = 1_000_000_000
_BURN_IN = 1000
_CLAMPED_SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Samples:
    """Draws of every unit, one a row.

    Attributes
    ----------
    visible, hidden
        0/1 arrays of shape (n, n_visible) and (n, n_hidden).
    probabilities
        p(v_i = 1 | hidden) for each draw, which is what the paper's figures show.
    method
        ``"exact"`` for independent draws from the machine's distribution. ``"gibbs"`` draws
        follow it only as far as the chains have mixed.
    """

    visible: Array
    hidden: Array
    probabilities: Array
    method: str


def check_size(network: Network, n_chains: int) -> None:
    """Refuse more states than the memory would hold."""
    if n_chains * len(network.bias) > MAX_ENTRIES:
        raise TooLargeError(
            f"{n_chains:,} states of {len(network.bias):,} units are too many; "
            f"the limit is {MAX_ENTRIES:,} entries"
        )


def settled_states(
    network: Network, n_chains: int, rows: Array | None, sweeps: int, noise: Noise
) -> Array:
    """Return chains after `sweeps` sweeps from randomly chosen `rows`, or from fair coins."""
    states = noise.independent(np.zeros_like(network.bias), n_chains)
    if rows is not None:
        visible, hidden = np.split(states, [network.layers[0]])
        visible[:] = rows[noise.rng.choice(len(rows), n_chains, replace=n_chains > len(rows))].T
        # The hidden units must hold the rows first, as the visible layer is the first to move.
        if len(hidden):
            network.hidden.sweep(hidden, noise, _CLAMPED_SWEEPS, network.hidden_bias(visible))
    for done in range(1, sweeps + 1):
        network.sweep(states, noise)
        report_progress("running the chains", done / sweeps)
    return states


def _samples(network: Network, states: Array, method: str) -> Samples:
    chances = sigmoid(network.field(0, states) + network.bias[network.spans[0]])
    visible, hidden = np.split(states.T.astype(np.uint8, order="C"), [network.layers[0]], axis=1)
    return Samples(visible, hidden, np.ascontiguousarray(chances.T), method)


def sample(
    machine: Machine,
    n: int = 1,
    *,
    sweeps: int | None = None,
    start: Data | None = None,
    rng: Seed = None,
) -> Samples:
    """Return `n` independent draws: exact ones from a small machine, and else one from each chain.

    Parameters
    ----------
    sweeps
        Block Gibbs sweeps for each chain; 1,000 by default. Giving it asks for chains even where
        exact draws are possible.
    start
        Rows, or a Dataset, from which chains start. The default is fair coins. A chain that mixes
        slowly stays near its start, so samples that start from data can flatter a machine.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> drawn = sample(gbm(3), 5, rng=0)
    >>> drawn.visible.shape, drawn.hidden.shape, drawn.method
    ((5, 1), (5, 3), 'exact')
    """
    network, noise = Network.of(machine), Noise(rng)
    check_size(network, whole_number(n, "n", least=1))
    rows = None if start is None else rows_of(start, "train", machine.n_visible, "start")
    if sweeps is None and can_list(network):
        network = Network.of(machine, "float64")
        return _samples(network, exact_states(network, n, noise), "exact")
    sweeps = _BURN_IN if sweeps is None else whole_number(sweeps, "sweeps", least=1)
    return _samples(network, settled_states(network, n, rows, sweeps, noise), "gibbs")


def consecutive_samples(
    machine: Machine,
    n: int,
    *,
    every: int = 1,
    sweeps: int = _BURN_IN,
    start: Data | None = None,
    rng: Seed = None,
) -> Samples:
    """Return `n` states of one chain, `every` sweeps apart, after `sweeps` (Figures 9 and 10).

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> consecutive_samples(gbm(3), 4, every=10, rng=0).visible.shape
    (4, 1)
    """
    network, noise = Network.of(machine), Noise(rng)
    check_size(network, whole_number(n, "n", least=1))
    every = whole_number(every, "every", least=1)
    rows = None if start is None else rows_of(start, "train", machine.n_visible, "start")
    state = settled_states(network, 1, rows, whole_number(sweeps, "sweeps"), noise)
    states = np.empty((len(state), n), state.dtype)
    for i in range(n):
        network.sweep(state, noise, every)
        states[:, i] = state[:, 0]
        report_progress("following the chain", (i + 1) / n)
    return _samples(network, states, "gibbs")


def nearest_rows(points: Numbers, rows: Numbers) -> Array:
    """Return the index of the 0/1 row nearest to each point, in L² distance (Figures 5 and 6).

    Examples
    --------
    >>> nearest_rows([[0.9, 0.2], [0.1, 0.4]], [[0, 0], [1, 0], [1, 1]]).tolist()
    [1, 0]
    """
    table = rows_of(rows, "train", None, "rows")
    wanted = to_floats(Batch(points, table.shape[1], "points").rows)
    if not len(wanted):
        raise InputError("points is empty")
    best, places = np.full(len(wanted), np.inf), np.zeros(len(wanted), np.intp)
    step = max(1, (1 << 22) // max(table.shape[1], len(wanted)))
    for first in range(0, len(table), step):
        # For a 0/1 row r, |r − p|² = r·(1 − 2p) + |p|², and the last term is the same for all.
        distances = (1 - 2 * wanted) @ table[first : first + step].T
        closer = distances.min(axis=1) < best
        places[closer] = first + distances.argmin(axis=1)[closer]
        best = np.minimum(best, distances.min(axis=1))
    return places
