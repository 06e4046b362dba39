"""Check a softdeep certificate of a region count:  python checker.py CERTIFICATE.json

This file stands alone. It needs only Python's standard library, shares no code with the search,
and computes in integers. The exit status is 0 if the certificate is true, 1 if it is false, and 2
if it is unreadable or too large.

The argument. A hidden state h has the piece score(h, v) = −E(v, h), an affine function of v. A
region is a distinct piece that is strictly the highest somewhere inside the domain, and its state
is the lexicographically first with that piece. At such a point, every row that `Rows.row` returns
for that state, or for a branch that holds it, is positive.

1. The listed states and the branches cover every state, each once.
2. Each branch has rows that, with positive multipliers, add up to a constant that is not positive.
   They cannot all be positive, so no state in it is a region's. Hence every region is listed.
3. Each listed piece beats all other listed ones at its witness. By 2, the highest of the listed
   pieces is the highest of all, so each of them is a region, and they are distinct.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, BinaryIO

FORMAT = 1
MAX_BYTES = 500_000_000
MAX_UNITS = 1_000
MAX_WEIGHTS = 20_000_000
MAX_DIGITS = 100_000
MAX_BITS = 8_000_000_000
# Step 3 compares every pair of regions; this many products take a few minutes.
MAX_PRODUCTS = 3_000_000_000

Row = list[int]  # The coefficients of v, then the constant.


class Unreadable(Exception):
    """This is not a certificate, or it is too large to check."""


class Invalid(Exception):
    """The certificate does not prove its count."""


def require(condition: bool, fault: str, error: type[Exception] = Invalid) -> None:
    if not condition:
        raise error(fault)


def number(text: Any) -> Fraction:
    """Read an integer, a decimal or p/q exactly. JSON numbers arrive here as text too."""
    pattern = r"(-?\d+(?:\.\d+)?(?:[eE][+-]?\d{1,4})?)(?:/(0*[1-9]\d*))?"
    match = isinstance(text, str) and len(text) <= MAX_DIGITS and re.fullmatch(pattern, text, re.A)
    if not match:
        raise Unreadable(f"{text!a:.40} is not a number")
    return Fraction(Decimal(match[1])) / Fraction(Decimal(match[2] or 1))


def integer(text: Any) -> int:
    if isinstance(text, str) and len(text) < 600 and text.isascii() and text.isdigit():
        return int(text)  # The common case, and far quicker.
    value = number(text)
    require(value.denominator == 1, f"{text!a:.40} is not an integer", Unreadable)
    return value.numerator


def common_denominator(numbers: list[Fraction]) -> int:
    scale = 1
    for denominator in {x.denominator for x in numbers}:
        scale = math.lcm(scale, denominator)
        fits = scale.bit_length() <= min(10 * MAX_DIGITS, MAX_BITS // len(numbers))
        require(fits, "a common denominator is too long", Unreadable)
    return scale


def listed(value: Any, what: str, length: int | None = None) -> list[Any]:
    fits = isinstance(value, list) and length in (None, len(value))
    require(fits, f"{what} must be a list" + f" of {length}" * (length is not None), Unreadable)
    return list(value)


def fields(value: Any, what: str, *keys: str) -> list[Any]:
    fits = isinstance(value, dict) and set(value) == set(keys)
    require(fits, f"{what} must have just the keys {', '.join(keys)}", Unreadable)
    return [value[key] for key in keys]


class Rows:
    """A machine, times the least common denominator of its parameters, and a domain."""

    def __init__(self, machine: Any, domain: Any) -> None:
        keys = "format", "layers", "weights", "biases"
        version, layers, weights, biases = fields(machine, "the machine", *keys)
        sizes = [integer(size) for size in listed(layers, "layers")]
        require(integer(version) == 1, "the machine's format is unknown", Unreadable)
        require(min(sizes, default=0) > 0, "every layer needs a unit", Unreadable)
        self.d, self.n = sizes[0], sum(sizes[1:])
        require(self.n <= MAX_UNITS, f"over {MAX_UNITS} hidden units are too many", Unreadable)
        require(self.n * self.d <= MAX_WEIGHTS, "the machine has too many weights", Unreadable)
        vectors = zip(listed(biases, "biases", len(sizes)), sizes, strict=True)
        bias = [number(b) for vector, size in vectors for b in listed(vector, "a bias", size)]
        # Units are numbered through all layers; a hidden one has a weight to each unit.
        table = [[Fraction(0)] * len(bias) for _ in range(self.n)]
        first = [sum(sizes[:k]) for k in range(len(sizes))]
        pairs = {f"{k},{l}": (k, l) for k in range(len(sizes)) for l in range(k)}
        require(isinstance(weights, dict) and set(weights) <= set(pairs), "bad blocks", Unreadable)
        for name, block in weights.items():
            k, l = pairs[name]
            for i, line in enumerate(listed(block, f"block {name}", sizes[k]), first[k]):
                for j, text in enumerate(listed(line, f"a row of {name}", sizes[l]), first[l]):
                    table[i - self.d][j] = number(text)
                    if l > 0:
                        table[j - self.d][i] = number(text)
        scale = common_denominator([x for line in [bias, *table] for x in line])
        self.bias = [int(b * scale) for b in bias[self.d :]]
        self.slopes = [[int(w * scale) for w in line[: self.d]] for line in table]
        self.couplings = [[int(w * scale) for w in line[self.d :]] for line in table]
        self.walls = self._walls(domain)

    def _walls(self, domain: Any) -> dict[tuple[str, int], Row]:
        if domain == "space":
            return {}
        require(self.d <= MAX_UNITS, f"a box may have {MAX_UNITS} dimensions", Unreadable)
        walls, ends = {}, fields(domain, 'a domain other than "space"', "low", "high")
        for name, sign, point in zip(("low", "high"), (1, -1), ends, strict=True):
            for j, end in enumerate(map(number, listed(point, name, self.d))):
                slope = [sign * end.denominator * (i == j) for i in range(self.d)]
                walls[name, j] = [*slope, -sign * end.numerator]
        return walls

    def state(self, text: Any) -> dict[int, int]:
        """Read the value of every unit."""
        fits = isinstance(text, str) and len(text) == self.n and set(text) <= {"0", "1"}
        require(fits, f"{text!a:.40} is not a state of {self.n} units", Unreadable)
        return dict(enumerate(map(int, text)))

    def piece(self, state: dict[int, int]) -> Row:
        """Return a state's score, less the visible bias, which all states share."""
        on = [i for i in range(self.n) if state[i]]
        constant = sum(self.bias[i] + sum(self.couplings[i][j] for j in on if j < i) for i in on)
        return [*(sum(self.slopes[i][j] for i in on) for j in range(self.d)), constant]

    def row(self, kind: Any, subject: Any, fixed: dict[int, int]) -> Row:
        """Return a row that is positive wherever a state that agrees with `fixed` owns a region."""
        if kind == "flip":
            # The score lost by flipping unit i, with each open unit set to make that largest.
            i = integer(subject)
            require(i in fixed, "a flip is of a unit that the branch does not fix")
            sign = 2 * fixed[i] - 1
            constant = sign * self.bias[i]
            for j, weight in enumerate(self.couplings[i]):
                constant += sign * weight * fixed[j] if j in fixed else max(sign * weight, 0)
            # Turning on a unit with no slope may lose nothing, as the first state has it off.
            may_tie = not fixed[i] and not any(self.slopes[i])
            return [*(sign * w for w in self.slopes[i]), constant + may_tie]
        if kind == "rival":
            require(len(fixed) == self.n, "a rival is used in a branch with open units")
            rival = self.state(subject)
            row = [a - b for a, b in zip(self.piece(fixed), self.piece(rival), strict=True)]
            is_earlier = sorted(rival.items()) < sorted(fixed.items())
            require(any(row) or is_earlier, "a rival with the same piece must be an earlier state")
            return row
        known = kind in ("low", "high") and (kind, integer(subject)) in self.walls
        require(known, f"there is no row {kind!a:.20} {subject!a:.20}")
        return self.walls[kind, integer(subject)]


def check_cover(paths: list[str], n: int) -> None:
    """Step 1: read as binary fractions, the paths' intervals tile [0, 1)."""
    reached = 0
    for path in sorted(paths):
        start = int("0" + path, 2) << (n - len(path))
        require(start >= reached, f"the states under branch {path!r} are covered twice")
        require(start == reached, f"some states before branch {path!r} are not covered")
        reached += 1 << (n - len(path))
    require(reached == 1 << n, "the last states are not covered")


def check_branch(rows: Rows, fixed: dict[int, int], terms: Any) -> None:
    """Step 2, for one branch."""
    total = [0] * (rows.d + 1)
    require(bool(listed(terms, "a proof")), "the proof is empty")
    for term in terms:
        kind, subject, text = listed(term, "a term", 3)
        multiplier, row = integer(text), rows.row(kind, subject, fixed)
        require(multiplier > 0, "a multiplier is not positive")
        total = [t + multiplier * r for t, r in zip(total, row, strict=True)]
    require(not any(total[:-1]), "the slopes do not cancel")
    require(total[-1] <= 0, "the rows add up to a positive constant")


def check_witness(rows: Rows, columns: list[tuple[int, ...]], own: int, witness: Any) -> None:
    """Step 3, for one region; `columns` is the table of all listed pieces, transposed."""
    v = [number(x) for x in listed(witness, "a witness", rows.d)]
    scale = common_denominator(v)
    point = [*(int(x * scale) for x in v), scale]
    for wall in rows.walls.values():
        inside = sum(a * x for a, x in zip(wall, point, strict=True)) > 0
        require(inside, f"the witness of region {own} is not inside the box")
    scores = [0] * len(columns[0])
    for column, x in zip(columns, point, strict=True):
        scores = [score + a * x for score, a in zip(scores, column, strict=True)]
    mine = scores.pop(own)
    require(not scores or mine > max(scores), f"region {own} is not alone lowest at its witness")


def check(document: Any, progress: Callable[[float], None] = lambda fraction: None) -> int:
    """Return the count that a parsed certificate proves, or raise Invalid or Unreadable."""
    is_ours = isinstance(document, dict) and document.get("type") == "softdeep certificate"
    require(is_ours, "this is not a softdeep certificate", Unreadable)
    require(document.get("format") == str(FORMAT), "this checker reads only format 1", Unreadable)
    keys = "type", "format", "count", "domain", "machine", "order", "regions", "branches"
    *_, count, domain, machine, order, regions, branches = fields(document, "a certificate", *keys)
    rows, order = Rows(machine, domain), [integer(unit) for unit in listed(order, "order")]
    require(sorted(order) == list(range(rows.n)), "the order must name each hidden unit once")
    regions = [
        fields(entry, "a region", "state", "witness") for entry in listed(regions, "regions")
    ]
    branches = [listed(branch, "a branch", 2) for branch in listed(branches, "branches")]
    require(integer(count) == len(regions), f"the count is not the {len(regions)} regions listed")
    too_large = f"comparing every pair of {len(regions):,} regions would take too long"
    require(len(regions) ** 2 * (rows.d + 1) <= MAX_PRODUCTS, too_large, Unreadable)
    states = [rows.state(state) for state, _ in regions]
    paths = ["".join(str(state[unit]) for unit in order) for state in states]
    for path, _ in branches:
        fits = isinstance(path, str) and len(path) <= rows.n and set(path) <= {"0", "1"}
        require(fits, f"{path!a:.40} is not a path of at most {rows.n} units", Unreadable)
    check_cover(paths + [path for path, _ in branches], rows.n)
    for done, (path, terms) in enumerate(branches):
        try:
            check_branch(rows, dict(zip(order, map(int, path), strict=False)), terms)
        except Invalid as fault:
            raise Invalid(f"in branch {path!r}, {fault}") from None
        progress(done / len(branches) / 2)
    columns = list(zip(*map(rows.piece, states), strict=True))
    for own, (_, witness) in enumerate(regions):
        check_witness(rows, columns, own, witness)
        progress(0.5 + (own + 1) / len(regions) / 2)
    require(bool(regions), "the domain is empty")
    return len(regions)


def read(file: BinaryIO) -> bytes:
    """Return a file, or enough of it to be too long. One large read would reserve all of that."""
    return b"".join(islice(iter(lambda: file.read(1 << 20), b""), (MAX_BYTES >> 20) + 1))


def parse(data: bytes) -> Any:
    """Return the JSON in `data`, with each number left as text."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(dict(pairs)) == len(pairs), "a key is given twice", Unreadable)
        return dict(pairs)

    require(len(data) <= MAX_BYTES, f"over {MAX_BYTES:,} bytes are too many", Unreadable)
    try:
        text = data.decode(json.detect_encoding(data))
        # Six characters can stand for 10,000 digits.
        exponents = re.findall(r"[eE][+-]?\d{4}", text)
        require(len(exponents) <= 2_000, "too many numbers have huge exponents", Unreadable)
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=unique)
    except RecursionError:
        raise Unreadable("the JSON is nested far deeper than a certificate is") from None
    except ValueError as error:
        raise Unreadable(f"this is not JSON that can be read: {error}") from None


def main(arguments: list[str]) -> int:
    try:
        require(len(arguments) == 1, "give the path of one certificate", Unreadable)
        with open(arguments[0], "rb") as file:
            print(f"valid: exactly {check(parse(read(file)))} regions")
    except Invalid as fault:
        print(f"invalid: {fault}")
        return 1
    except (Unreadable, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
