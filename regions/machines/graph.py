"""The connections as a graph: independent parts, and sets of mutually unconnected units."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from softdeep.files import Array
from softdeep.regions.machines.machine import Machine, check_machine

Unit = tuple[int, int]

# Up to this many nodes, the largest unconnected set is found exactly in milliseconds.
_EXACT_NODES = 40


def to_networkx(machine: Machine) -> nx.Graph:
    """Return the graph with a node ``(layer, index)`` a unit, and an edge a non-zero weight.

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    networkx.Graph
        Nodes carry ``layer`` and ``bias``, and edges carry ``weight``.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> to_networkx(gbm(2)).edges[(2, 0), (1, 0)]
    {'weight': -2}
    """
    check_machine(machine)
    graph = nx.Graph()
    for k, biases in enumerate(machine.biases):
        graph.add_nodes_from(
            ((k, i), {"layer": k, "bias": b}) for i, b in enumerate(biases.tolist())
        )
    for (k, l), block in machine.weights.items():
        graph.add_weighted_edges_from(
            ((k, i), (l, j), block.item(i, j)) for i, j in np.argwhere(block).tolist()
        )
    return graph


def independent_parts(machine: Machine) -> list[list[Unit]]:
    """Return the sets of units, visible ones included, that no weight joins to each other.

    Parameters
    ----------
    machine
        Any machine.

    Returns
    -------
    list
        For each part, a sorted list of ``(layer, index)``.

    Examples
    --------
    >>> from softdeep.regions import bundle
    >>> independent_parts(bundle(2, 1))
    [[(0, 0), (1, 0)], [(0, 1), (1, 1)]]
    """
    return sorted(sorted(part) for part in nx.connected_components(to_networkx(machine)))


def _twin_graph(linked: Array) -> nx.Graph:
    """Return the graph of a symmetric adjacency matrix, merging units with equal neighbours.

    A dense layer becomes one node, which keeps machines with thousands of units cheap.
    """
    twins: dict[bytes, list[int]] = {}
    for unit, row in enumerate(np.packbits(linked, axis=1)):
        twins.setdefault(row.tobytes() if row.any() else b"alone %d" % unit, []).append(unit)
    graph = nx.Graph()
    graph.add_nodes_from(
        (node, {"units": u, "size": len(u)}) for node, u in enumerate(twins.values())
    )
    first = [units[0] for units in twins.values()]
    graph.add_edges_from(np.argwhere(np.triu(linked[np.ix_(first, first)])).tolist())
    return graph


def _units(graph: nx.Graph, nodes: Any) -> Array:
    return np.array(sorted(u for node in nodes for u in graph.nodes[node]["units"]), dtype=np.intp)


def components(linked: Array) -> list[Array]:
    """Return the units of each connected component of a symmetric adjacency matrix."""
    unseen, found = np.ones(len(linked), dtype=bool), []
    for unit in range(len(linked)):
        rings = [np.array([unit], dtype=np.intp)] if unseen[unit] else []
        while rings and len(rings[-1]):
            unseen[rings[-1]] = False
            rings.append(np.flatnonzero(linked[rings[-1]].any(axis=0) & unseen))
        if rings:
            found.append(np.sort(np.concatenate(rings)))
    return found


def split_unconnected(linked: Array) -> Iterator[tuple[Array, Array]]:
    """Yield, for each component, a large set of mutually unconnected units and then the rest."""
    graph = _twin_graph(linked)
    for nodes in nx.connected_components(graph):
        chosen = _unconnected_nodes(
            graph if len(nodes) == len(graph) else graph.subgraph(nodes).copy()
        )
        yield _units(graph, chosen), _units(graph, nodes - chosen)


def _unconnected_nodes(graph: nx.Graph) -> set[int]:
    size = dict(graph.nodes(data="size"))
    if len(graph) <= _EXACT_NODES:
        apart = nx.complement(graph)
        nx.set_node_attributes(apart, size, "size")
        return set(nx.max_weight_clique(apart, weight="size")[0])
    # Units are numbered by layer, so the plain orders find a whole first or last layer.
    by_cost = sorted(graph, key=lambda node: sum(size[n] for n in graph[node]) / size[node])
    tries = [_greedy(graph, order) for order in (by_cost, sorted(graph), sorted(graph)[::-1])]
    return max(tries, key=lambda nodes: sum(size[node] for node in nodes))


def _greedy(graph: nx.Graph, order: list[int]) -> set[int]:
    chosen: set[int] = set()
    for node in order:
        if chosen.isdisjoint(graph[node]):
            chosen.add(node)
    return chosen
