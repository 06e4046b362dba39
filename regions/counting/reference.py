"""The slow, obvious counter, in Fractions. The tests compare every fast path with it.

It lists every hidden state, and shares no code with the fast paths.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from softdeep.regions.machines import Machine

State = tuple[int, ...]
# The slope's entries, then the intercept.
Piece = tuple[Fraction, ...]


def energy(machine: Machine, v: Sequence[Fraction | int], state: State) -> Fraction:
    """Return Kiwaki's Eq. 1, term by term."""
    bits = iter(state)
    x = [list(v)] + [[next(bits) for _ in range(size)] for size in machine.layers[1:]]
    total = Fraction(0)
    for k, biases in enumerate(machine.biases):
        total += sum(Fraction(b) * x[k][i] for i, b in enumerate(biases.tolist()))
    for (k, l), block in machine.weights.items():
        for i, row in enumerate(block.tolist()):
            if x[k][i]:
                total += sum(Fraction(w) * x[l][j] for j, w in enumerate(row))
    return -total


def pieces(machine: Machine, through: Sequence[Sequence[Fraction]] = ()) -> dict[Piece, State]:
    """Return each distinct piece with its first state, on the whole space or on a slice."""
    n = machine.n_visible
    origin, *others = through or [[Fraction(i == j) for j in range(n)] for i in range(-1, n)]
    found: dict[Piece, State] = {}
    for state in product((0, 1), repeat=machine.n_hidden):
        intercept = energy(machine, origin, state)
        slope = [energy(machine, point, state) - intercept for point in others]
        found.setdefault((*slope, intercept), state)
    return found


def regions(all_pieces: dict[Piece, State], walls: Sequence[Piece] = ()) -> dict[Piece, State]:
    """Return the pieces that are strictly the lowest at some point where every wall is positive."""
    return {
        piece: state
        for piece, state in all_pieces.items()
        if is_satisfiable(
            [*walls]
            + [
                tuple(a - b for a, b in zip(other, piece, strict=True))
                for other in all_pieces
                if other != piece
            ]
        )
    }


def lowest(all_pieces: dict[Piece, State], point: Sequence[Fraction | int]) -> list[Piece]:
    """Return the pieces that are lowest at `point`."""
    heights = {
        piece: sum(a * x for a, x in zip(piece, [*point, 1], strict=True)) for piece in all_pieces
    }
    least = min(heights.values())
    return [piece for piece, height in heights.items() if height == least]


def is_satisfiable(rows: Sequence[Piece]) -> bool:
    """Return whether some x has a·x + c > 0 for every row (a, c).

    By Gordan's theorem it has not exactly when 0 is a convex combination of the rows and (0, 1).
    The first phase of the textbook simplex method, with Bland's rule, looks for one.
    """
    if not rows:
        return True
    columns = [*rows, (*[Fraction(0)] * (len(rows[0]) - 1), Fraction(1))]
    table = [[*line, Fraction(0)] for line in zip(*columns, strict=True)]
    table.append([Fraction(1)] * (len(columns) + 1))
    basis = [len(columns) + i for i in range(len(table))]
    cost = [sum(column, Fraction(0)) for column in zip(*table, strict=True)]
    while (j := next((j for j in range(len(columns)) if cost[j] > 0), None)) is not None:
        *_, i = min(
            (line[-1] / line[j], basis[i], i) for i, line in enumerate(table) if line[j] > 0
        )
        pivot = [entry / table[i][j] for entry in table[i]]
        *table, cost = (
            [a - line[j] * b for a, b in zip(line, pivot, strict=True)] for line in [*table, cost]
        )
        table[i], basis[i] = pivot, j
    return cost[-1] > 0
