"""Learning curves. Measuring draws no random numbers, so it never changes a run."""

from dataclasses import dataclass

import numpy as np

from softdeep.files import Array
from softdeep.learning.evaluation import likelihood
from softdeep.learning.evaluation.mean_field import reconstruction_error
from softdeep.learning.gibbs import FloatMachine
from softdeep.regions import Architecture
from softdeep.regions.machines import Pair

# About a quarter of a second for each point of a curve.
_MAX_TERMS = 1 << 26
_RECONSTRUCTED_ROWS = 200


@dataclass(frozen=True)
class Record:
    """One point of the learning curves.

    Attributes
    ----------
    train_log_likelihood, valid_log_likelihood
        Exact, in nats a row; None where that is not cheap, or there are no validation rows.
    reconstruction_error
        The mean squared error a bit when 200 training rows are rebuilt from their mean-field
        posterior. It shows that a large run is alive, and is no guide to its likelihood.
    weight_sizes
        The root mean square of the allowed weights in each block.
    """

    update: int
    learning_rate: float
    train_log_likelihood: float | None
    valid_log_likelihood: float | None
    reconstruction_error: float
    weight_sizes: dict[Pair, float]


class Monitor:
    """What is measured along one run."""

    def __init__(self, architecture: Architecture, train: Array, valid: Array | None) -> None:
        self._architecture = architecture
        self._tables = [train] if valid is None else [train, valid]
        self._probe = train[:: -(-len(train) // _RECONSTRUCTED_ROWS)]
        self._distinct: list[likelihood.DistinctRows] | None = None

    def record(self, model: FloatMachine, update: int, learning_rate: float) -> Record:
        """Return the measurements of `model`."""
        masks = self._architecture.masks
        sizes = {
            pair: float(np.linalg.norm(block) / np.sqrt(np.count_nonzero(masks[pair])))
            for pair, block in model.weights.items()
        }
        train, valid = [*self._log_likelihoods(model), None, None][:2]
        error = reconstruction_error(model, self._probe)
        return Record(update, learning_rate, train, valid, error, sizes)

    def _log_likelihoods(self, model: FloatMachine) -> list[float]:
        if self._distinct is None:
            self._distinct = self._cheap_tables()
        return (
            likelihood.log_likelihoods(model.to_machine(), self._distinct) if self._distinct else []
        )

    def _cheap_tables(self) -> list[likelihood.DistinctRows]:
        """Return the rows to score, or none. Every allowed link counts, as any may be used."""
        partition_terms, row_terms = likelihood.exact_terms(self._architecture)
        if partition_terms > _MAX_TERMS:
            return []
        tables = [likelihood.DistinctRows.of(table) for table in self._tables]
        n_rows = sum(len(distinct.rows) for distinct in tables)
        return tables if partition_terms + n_rows * row_terms <= _MAX_TERMS else []
