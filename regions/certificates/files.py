"""Write a certificate, and check one."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from softdeep import files
from softdeep.files import Exact, InputError, PathLike, TooLargeError, shown
from softdeep.regions import counting
from softdeep.regions.arrays import exactly
from softdeep.regions.certificates import checker
from softdeep.regions.counting import Box, Chart, Domain, Refutations, RegionCount
from softdeep.regions.formats import to_json
from softdeep.regions.machines import Machine, Quadratic

# At about 400 bytes each for a float machine, these fill the largest file that the checker reads.
MAX_BRANCHES = 1_500_000


def check_certifiable(domain: object) -> None:
    """Refuse a domain that certificates do not cover."""
    if not isinstance(domain, Box) and not (isinstance(domain, str) and domain in ("space", "box")):
        raise InputError("a certificate covers 'space', 'box' or another box, and no other domain")


def write_certificate(machine: Machine, path: PathLike, domain: Domain = "space") -> int:
    """Write evidence for the count on ``"space"``, ``"box"`` or a Box, and return the count.

    The file holds the machine, a witness for each region, and a proof that no other state has one.
    A certificate that would take far more than a few minutes to check is refused with its size.

    Parameters
    ----------
    machine, domain
        As in `count_regions`.
    path
        Where to write.

    Returns
    -------
    int
        The count.
    """
    check_certifiable(domain)
    try:
        count = counting.count_regions(machine, domain)
    except TooLargeError as error:
        raise TooLargeError(error.cause) from None
    certify(count, path)
    return count.value


def certify(count: RegionCount, path: PathLike) -> None:
    """Write the regions of an exact count, with proofs that there are no others."""
    machine, chart = count.machine, Chart.of(count.domain, count.machine.n_visible)
    if count.value**2 * (machine.n_visible + 1) > checker.MAX_PRODUCTS:
        most = int((checker.MAX_PRODUCTS / (machine.n_visible + 1)) ** 0.5)
        raise TooLargeError(
            f"a certificate of {shown(count.value)} regions would take too long to check; at "
            f"n_visible = {machine.n_visible} the limit is {most:,}. The count is exact without one"
        )
    with files.writing(path) as file:
        problem, size = chart.problem(Quadratic.of(machine).in_integers()[0]), 0
        n_regions, branches = counting.refute_the_rest(problem, MAX_BRANCHES)
        if n_regions != count.value:
            raise AssertionError(f"two exact counts differ: {n_regions} and {count.value}")
        for text in _text(count, chart, branches):
            size += file.write(text.encode())
            if size > checker.MAX_BYTES:
                raise TooLargeError(
                    f"this certificate has {len(branches):,} branches, and would be over "
                    f"{checker.MAX_BYTES:,} bytes. The count is exact without one"
                )


def _text(count: RegionCount, chart: Chart, branches: Refutations) -> Iterator[str]:
    machine = count.machine
    weights = {pair: exactly(block) for pair, block in machine.weights.items()}
    exact = Machine(machine.layers, weights, map(exactly, machine.biases))
    ends = [list(map(_number, side)) for side in zip(*chart.bounds, strict=True)]
    head = {
        "type": "softdeep certificate",
        "format": checker.FORMAT,
        "count": str(count.value),
        "domain": {"low": ends[0], "high": ends[1]} if ends else "space",
        "order": branches.order.tolist(),
    }
    yield "{\n" + "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    yield f'"machine": {to_json(exact).strip()},\n"regions": '
    yield from _lines(
        {"state": _bits(r.state), "witness": list(map(_number, r.witness))} for r in count.regions
    )
    yield ',\n"branches": '
    yield from _lines(_branches(branches))
    yield "\n}\n"


def _branches(branches: Refutations) -> Iterator[Any]:
    for done, (path, terms) in enumerate(branches, start=1):
        named = [[kind, x if isinstance(x, int) else _bits(x), _number(y)] for kind, x, y in terms]
        yield [_bits(path), named]
        files.report_progress("writing the certificate", done / len(branches))


def _bits(state: Any) -> str:
    return bytes(np.asarray(state, np.uint8) + ord("0")).decode()


def _lines(entries: Iterable[Any]) -> Iterator[str]:
    yield "["
    for i, entry in enumerate(entries):
        yield ("," if i else "") + "\n" + json.dumps(entry, separators=(",", ":"))
    yield "\n]"


def _number(value: Exact) -> str:
    text = files.format_number(value)
    if len(text) > checker.MAX_DIGITS:
        raise TooLargeError(f"this certificate needs numbers of over {checker.MAX_DIGITS:,} digits")
    return text


@dataclass(frozen=True)
class CertificateCheck:
    """The count that a certificate proves or, if it is false, the first fault in it."""

    count: int | None
    fault: str | None

    @property
    def valid(self) -> bool:
        """Whether the certificate proves its count."""
        return self.fault is None

    def __bool__(self) -> bool:
        return self.valid


def check_certificate(path: PathLike) -> CertificateCheck:
    """Verify a certificate with the stand-alone checker, which shares no code with the search.

    A false certificate gives a result that is not `valid`. An unreadable one raises InputError.

    Parameters
    ----------
    path
        A file from `write_certificate`.

    Returns
    -------
    CertificateCheck
        The count that it proves, or its first fault.
    """
    with files.reading(path) as file:
        try:
            document = checker.parse(checker.read(file))
            count = checker.check(document, lambda done: files.report_progress("checking", done))
        except checker.Invalid as fault:
            return CertificateCheck(None, str(fault))
        except checker.Unreadable as error:
            raise InputError(str(error)) from None
    return CertificateCheck(count, None)
