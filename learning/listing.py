"""A small network's distribution, listed state by state: exact samples and exact moments."""

import numpy as np

from softdeep.learning.network import Network, Noise, sigmoid, softplus
from softdeep.regions.arrays import Array, states_at

# About a second of work.
_MAX_ENTRIES = 1 << 26
_BLOCK_ENTRIES = 1 << 18


def _listed_units(network: Network) -> list[int]:
    units = range(len(network.bias))
    return [i for k in network.listed for i in units[network.spans[k]]]


def can_list(network: Network) -> bool:
    """Return whether the states of the layers that cannot be summed out are few enough."""
    return len(network.bias) << len(_listed_units(network)) <= _MAX_ENTRIES


def _states(network: Network, numbers: Array) -> Array:
    """Return the listed states of these numbers, with the summed layers off."""
    units = _listed_units(network)
    states = np.zeros((len(network.bias), len(numbers)))
    states[units] = states_at(len(units), numbers).T
    return states


def _blocks(network: Network) -> list[Array]:
    numbers = np.arange(1 << len(_listed_units(network)))
    return np.array_split(numbers, -(-len(numbers) * len(network.bias) // _BLOCK_ENTRIES))


def _summed_inputs(network: Network, states: Array) -> dict[int, Array]:
    return {k: network.field(k, states) + network.bias[network.spans[k]] for k in network.summed}


def _chances(network: Network) -> Array:
    """Return the marginal probability of each listed state."""
    parts = []
    for numbers in _blocks(network):
        states = _states(network, numbers)
        scores = network.pair_scores(states) + network.bias[:, 0] @ states
        for inputs in _summed_inputs(network, states).values():
            scores += softplus(inputs).sum(axis=0)
        parts.append(scores)
    scores = np.concatenate(parts)
    weights = np.exp(scores - scores.max())
    chances: Array = weights / weights.sum()
    return chances


def exact_states(network: Network, n_chains: int, noise: Noise) -> Array:
    """Return independent draws of all units from the network's own distribution."""
    chances = _chances(network)
    states = _states(network, noise.rng.choice(len(chances), n_chains, p=chances))
    for k, inputs in _summed_inputs(network, states).items():
        states[network.spans[k]] = inputs > noise.logistic(inputs)
    return states.astype(network.bias.dtype)


def exact_moments(network: Network) -> tuple[Array, Array]:
    """Return ⟨x⟩, and a matrix that is ⟨x xᵀ⟩ between any two linked layers."""
    chances, size = _chances(network), len(network.bias)
    means, products = np.zeros(size), np.zeros((size, size))
    for numbers in _blocks(network):
        states = _states(network, numbers)
        # No two summed layers are linked, so no linked pair is a product of two means.
        for k, inputs in _summed_inputs(network, states).items():
            states[network.spans[k]] = sigmoid(inputs)
        weighted = states * chances[numbers]
        means += weighted.sum(axis=1)
        products += weighted @ states.T
    return means, products
