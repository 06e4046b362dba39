"""Write a certificate, and check one."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from softdeep.regions.arrays import exactly
from softdeep.regions.certificates import checker
from softdeep.regions.certificates.evidence import Evidence
from softdeep.regions.counting.count import count_regions
from softdeep.regions.counting.domains import Box, Chart, Domain
from softdeep.regions.errors import InputError, TooLargeError
from softdeep.regions.formats.files import PathLike, reading, writing
from softdeep.regions.formats.machine_json import to_json
from softdeep.regions.machines.machine import Machine
from softdeep.regions.machines.quadratic import Quadratic
from softdeep.regions.progress import report_progress
from softdeep.regions.scalars import Exact, format_number, shown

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
    """
    check_certifiable(domain)
    count = count_regions(machine, domain).value
    if count**2 * (machine.n_visible + 1) > checker.MAX_PRODUCTS:
        most = int((checker.MAX_PRODUCTS / (machine.n_visible + 1)) ** 0.5)
        raise TooLargeError(
            f"a certificate of {shown(count)} regions would take too long to check; at "
            f"n_visible = {machine.n_visible} the limit is {most:,}. The count is exact without one"
        )
    chart = Chart.of(domain, machine.n_visible)
    with writing(path) as file:
        evidence = Evidence.of(chart.problem(Quadratic.of(machine).in_integers()[0]), MAX_BRANCHES)
        if evidence.n_regions != count:
            raise AssertionError(f"two exact counts differ: {evidence.n_regions} and {count}")
        size = 0
        for text in _text(machine, chart, evidence):
            size += file.write(text.encode())
            if size > checker.MAX_BYTES:
                raise TooLargeError(
                    f"this certificate has {evidence.n_branches:,} branches, and would be over "
                    f"{checker.MAX_BYTES:,} bytes. The count is exact without one"
                )
    return count


def _text(machine: Machine, chart: Chart, evidence: Evidence) -> Iterator[str]:
    weights = {pair: exactly(block) for pair, block in machine.weights.items()}
    exact = Machine(machine.layers, weights, map(exactly, machine.biases))
    ends = [list(map(_number, side)) for side in zip(*chart.bounds, strict=True)]
    head = {
        "type": "softdeep certificate",
        "format": checker.FORMAT,
        "count": str(evidence.n_regions),
        "domain": {"low": ends[0], "high": ends[1]} if ends else "space",
        "order": evidence.order.tolist(),
    }
    yield "{\n" + "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    yield f'"machine": {to_json(exact).strip()},\n"regions": '
    yield from _lines({"state": s, "witness": list(map(_number, v))} for s, v in evidence.regions())
    yield ',\n"branches": '
    yield from _lines(_branches(evidence))
    yield "\n}\n"


def _branches(evidence: Evidence) -> Iterator[Any]:
    for done, (path, terms) in enumerate(evidence.branches(), start=1):
        yield [path, [[kind, subject, _number(y)] for kind, subject, y in terms]]
        report_progress("writing the certificate", done / evidence.n_branches)


def _lines(entries: Iterable[Any]) -> Iterator[str]:
    yield "["
    for i, entry in enumerate(entries):
        yield ("," if i else "") + "\n" + json.dumps(entry, separators=(",", ":"))
    yield "\n]"


def _number(value: Exact) -> str:
    text = format_number(value)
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
    """
    with reading(path) as file:
        try:
            document = checker.parse(checker.read(file))
            count = checker.check(document, lambda done: report_progress("checking", done))
        except checker.Invalid as fault:
            return CertificateCheck(None, str(fault))
        except checker.Unreadable as error:
            raise InputError(str(error)) from None
    return CertificateCheck(count, None)
