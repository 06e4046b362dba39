"""The other ways to the same answers, each used as well as its documentation allows."""

import math
import subprocess
from functools import cache

import networkx
import numpy as np

from softdeep import regions

Row = tuple[int, ...]


def lifted_points(machine: regions.Machine) -> np.ndarray:
    """Return (slope, intercept) of every state's score, by doubling the table once a unit."""
    graph, d = regions.to_networkx(machine), machine.n_visible
    units, table = list(graph), np.zeros((1, d + 1))
    for i, unit in enumerate(units[d:], start=d):
        weights = [float(graph[unit].get(other, {"weight": 0})["weight"]) for other in units[:i]]
        inputs = np.array([float(graph.nodes[unit]["bias"])])
        for weight in weights[d:]:
            inputs = np.concatenate([inputs, inputs + weight])
        added = table + np.append(weights[:d], 0)
        added[:, d] += inputs
        table = np.vstack([table, added])
    return table


def qhull(machine: regions.Machine) -> int:
    """Count the vertices of the upper hull of all lifted points, in floats."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(lifted_points(machine))
    return len(np.unique(hull.simplices[hull.equations[:, machine.n_visible] > 1e-10]))


def lrs_redund(machine: regions.Machine) -> int:
    """Count the irredundant inequalities z ≥ score(v) of an integer machine, exactly."""
    points = np.unique(lifted_points(machine).astype(np.int64), axis=0)
    rows = np.column_stack([-points[:, -1], -points[:, :-1], np.ones(len(points), np.int64)])
    body = "\n".join(" ".join(map(str, row)) for row in rows.tolist())
    text = f"scores\nH-representation\nbegin\n{len(rows)} {rows.shape[1]} integer\n{body}\nend\n"
    output = subprocess.run(["redund"], input=text, capture_output=True, text=True, check=True)
    return int(output.stdout.split("begin")[-1].split()[0])


def deletion_restriction(rows: list[Row]) -> int:
    """Count chambers as those without the last hyperplane plus those on it, with memoisation."""

    def normalised(row: Row) -> Row:
        divisor = math.gcd(*row) * (1 if next(filter(None, row)) > 0 else -1)
        return tuple(entry // divisor for entry in row)

    @cache
    def chambers(planes: tuple[Row, ...]) -> int:
        if not planes or len(planes[0]) == 2:
            return len(planes) + 1
        *others, last = planes
        p = next(j for j, entry in enumerate(last) if entry)
        traces = set()
        for row in others:
            trace = [a * last[p] - b * row[p] for a, b in zip(row, last, strict=True)]
            del trace[p]
            if any(trace[:-1]):
                traces.add(normalised(tuple(trace)))
        return chambers(tuple(others)) + chambers(tuple(sorted(traces)))

    return chambers(tuple(sorted({normalised(row) for row in rows})))


def _quadratic_model(machine: regions.Machine) -> object:
    import dimod

    graph = regions.to_networkx(machine)
    linear = {unit: -bias for unit, bias in graph.nodes(data="bias")}
    quadratic = {(a, b): -weight for a, b, weight in graph.edges(data="weight")}
    return dimod.BinaryQuadraticModel(linear, quadratic, 0.0, "BINARY")


def dwave_log_partition(machine: regions.Machine) -> float:
    """Return ln Z from dwave-samplers' tree decomposition."""
    from dwave.samplers import TreeDecompositionSampler

    model = _quadratic_model(machine)
    samples = TreeDecompositionSampler().sample(model, num_reads=1, beta=1.0, marginals=False)
    return float(samples.info["log_partition_function"])


def dwave_ground_energy(machine: regions.Machine) -> float:
    """Return the least energy from dwave-samplers' tree decomposition."""
    from dwave.samplers import TreeDecompositionSolver

    return float(TreeDecompositionSolver().sample(_quadratic_model(machine)).first.energy)


def highs_ground_energy(machine: regions.Machine) -> float:
    """Return the least energy of a machine with negative weights, each product a variable."""
    from scipy import optimize, sparse

    graph = regions.to_networkx(machine)
    above = -sparse.csr_array(networkx.incidence_matrix(graph)).T
    costs = [-x for *_, x in (*graph.nodes(data="bias"), *graph.edges(data="weight"))]
    result = optimize.milp(
        np.array(costs, float),
        integrality=np.arange(len(costs)) < len(graph),
        bounds=(0, 1),
        constraints=(sparse.hstack([above, sparse.eye_array(above.shape[0])]), -1, np.inf),
        options={"time_limit": 60, "mip_rel_gap": 0},
    )
    if not result.success:
        raise TimeoutError(f"{result.mip_dual_bound:.0f} to {result.fun:.0f} after 60 s")
    return float(round(result.fun))
