"""The state of a training run, and one update of it."""

import math

import numpy as np

from softdeep.files import Array
from softdeep.learning.data.dataset import smoothed_means
from softdeep.learning.gibbs import FloatMachine, Noise, logit, sigmoid
from softdeep.learning.training.settings import Settings
from softdeep.regions import Architecture, Machine


class Trainer:
    """Parameters, offsets and persistent chains; all of it follows from the arguments.

    Parameters are held in the plain form of Eq. 1, and the offsets enter only the update, so
    moving them cannot change the distribution. Each training row has a chain of its own for the
    positive phase, kept as packed bits, so that few sweeps leave no bias once the rate is small.
    """

    def __init__(
        self,
        rows: Array,
        architecture: Architecture,
        settings: Settings,
        seed: int,
        start: Machine | None = None,
    ) -> None:
        self.rows, self.settings, self.seed, self.update = rows, settings, seed, 0
        self.noise = Noise(seed)
        n_hidden = sum(architecture.layers[1:])
        means = np.concatenate([smoothed_means(rows), np.full(n_hidden, 0.5)])
        means = means.astype(settings.dtype)[:, None].clip(1e-7, 1 - 1e-7)
        self.offsets = means * settings.centering
        self.model = _first_model(architecture, means, self.noise, start)
        self.chains = self.noise.independent(logit(means), settings.batch_size)
        n_bytes = -(-n_hidden // 8) if self.model.hidden.weights else 0
        self.posteriors = self.noise.rng.integers(256, size=(len(rows), n_bytes), dtype=np.uint8)
        self._masks = {pair: m for pair, m in architecture.masks.items() if not m.all()}
        self._steps = {pair: np.empty_like(w) for pair, w in self.model.weights.items()}
        self._is_rbm = len(architecture.layers) == 2 and bool(architecture.masks)
        self._epoch, self._order = -1, np.arange(0)

    def arrays(self) -> dict[str, Array]:
        """Return the arrays that updates change, by name."""
        blocks = {f"weights_{k}_{l}": w for (k, l), w in self.model.weights.items()}
        chains = {"chains": self.chains, "posteriors": self.posteriors}
        return blocks | chains | {"biases": self.model.bias, "offsets": self.offsets}

    def step(self) -> None:
        """Make one update."""
        batch = self._batch()
        states = np.empty((len(self.chains), len(batch) + self.chains.shape[1]), self.chains.dtype)
        if self._is_rbm:
            self._rbm_phases(batch, states)
        else:
            self._positive_phase(batch, states[:, : len(batch)])
            self._negative_phase(states[:, len(batch) :])
        self._ascend(states, len(batch))
        self.update += 1

    def _batch(self) -> Array:
        size = self.settings.batch_size
        epoch, place = divmod(self.update, -(-len(self.rows) // size))
        if epoch != self._epoch:
            # The order depends on the epoch alone, so a checkpoint need not hold it.
            rng = np.random.default_rng([self.seed, epoch])
            self._epoch, self._order = epoch, rng.permutation(len(self.rows))
        return self._order[place * size : (place + 1) * size]

    def _positive_phase(self, batch: Array, out: Array) -> None:
        hidden, n_visible = self.model.hidden, self.model.layers[0]
        visible = np.ascontiguousarray(self.rows[batch].T).astype(out.dtype)
        out[:n_visible], bias = visible, self.model.hidden_bias(visible)
        if not hidden.weights:
            out[n_visible:] = sigmoid(bias)
            return
        bits = np.unpackbits(self.posteriors[batch], axis=1, count=len(bias))
        states = bits.T.astype(out.dtype, order="C")
        top = hidden.sweep(states, self.noise, self.settings.positive_sweeps, bias)
        self.posteriors[batch] = np.packbits(states.T.astype(bool, order="C"), axis=1)
        _with_top_mean(states, top, out[n_visible:])

    def _negative_phase(self, out: Array) -> None:
        top = self.model.sweep(self.chains, self.noise, self.settings.negative_sweeps)
        _with_top_mean(self.chains, top, out)

    def _rbm_phases(self, batch: Array, out: Array) -> None:
        """Do the work of both phases, with one wide product for their two upward ones."""
        model, chains, n_rows = self.model, self.chains, len(batch)
        visible, hidden = model.spans
        if self.settings.negative_sweeps > 1:
            model.sweep(chains, self.noise, self.settings.negative_sweeps - 1)
        odds = self.noise.odds(chains)
        thresholds = np.log(odds[visible], out=odds[visible])
        thresholds -= model.bias[visible]
        np.greater(model.field(0, chains), thresholds, out=chains[visible])
        out[visible, :n_rows] = np.ascontiguousarray(self.rows[batch].T)
        out[visible, n_rows:] = chains[visible]
        inputs = np.matmul(model.weights[1, 0], out[visible], out=out[hidden])
        # The means need exp(−input) anyway, so drawing the hidden units takes no logarithm.
        with np.errstate(over="ignore"):
            against = np.exp(np.subtract(-model.bias[hidden], inputs, out=inputs), out=inputs)
            odds[hidden] *= against[:, n_rows:]
        np.less(odds[hidden], 1, out=chains[hidden])
        against += 1
        np.divide(1, against, out=out[hidden])

    def _ascend(self, states: Array, n_rows: int) -> None:
        """Follow the centred gradient, from columns of the positive and then the negative phase."""
        model, offsets, spans = self.model, self.offsets, self.model.spans
        rate = self.settings.rate_at(self.update)
        shares = np.full(states.shape[1], -rate / self.settings.batch_size, states.dtype)
        shares[:n_rows] = rate / n_rows
        states -= offsets
        model.bias[:, 0] += np.dot(states, shares)
        weighted = states[model.layers[0] :] * shares
        for (k, l), block in model.weights.items():
            upper = weighted[model.hidden.spans[k - 1]]
            step = np.matmul(upper, states[spans[l]].T, out=self._steps[k, l])
            if decay := rate * self.settings.decay((k, l)):
                step -= decay * block
            if (k, l) in self._masks:
                step *= self._masks[k, l]
            block += step
            # The plain biases are the centred ones less W × offsets, so they follow the whole step.
            model.bias[spans[k]] -= np.dot(step, offsets[spans[l]])
            model.bias[spans[l]] -= np.dot(step.T, offsets[spans[k]])
        if self.settings.centering:
            shares[:n_rows], shares[n_rows:] = self.settings.offset_rate / n_rows, 0
            offsets[:, 0] += np.dot(states, shares)


def _with_top_mean(states: Array, top_input: Array, out: Array) -> None:
    """Copy states, with the top layer as its conditional mean, which has less variance.

    Only one layer may be treated so: a product of two such means would be biased.
    """
    below = len(states) - len(top_input)
    out[:below], out[below:] = states[:below], sigmoid(top_input)


def _first_model(
    architecture: Architecture, means: Array, noise: Noise, start: Machine | None
) -> FloatMachine:
    """Return `start`, or small random weights with the biases that keep each unit at its mean."""
    layers, dtype = architecture.layers, means.dtype
    if start is not None:
        given = FloatMachine.of(start, dtype.name)
        zeros = {pair: np.zeros(mask.shape, dtype) for pair, mask in architecture.masks.items()}
        return FloatMachine(layers, zeros | given.weights, given.bias)
    blocks = {
        pair: (noise.rng.normal(0, 0.5 / math.sqrt(sum(m.shape)), m.shape) * m).astype(dtype)
        for pair, m in architecture.masks.items()
    }
    model = FloatMachine(layers, blocks, logit(means))
    for k, span in enumerate(model.spans):
        model.bias[span] -= model.field(k, means)
    return model
