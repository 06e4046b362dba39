"""`count_regions`: one entry to every way of counting."""

import math
from collections.abc import Callable

from softdeep.files import Array, Remedy, TooLargeError, remedy
from softdeep.regions.budget import Budget, checked_seconds
from softdeep.regions.counting.domains import Box, Domain, Points, check_domain, is_finite
from softdeep.regions.counting.parts import RegionSet
from softdeep.regions.counting.problem import PartCount
from softdeep.regions.counting.results import RegionCount
from softdeep.regions.machines import Machine, Quadratic, check_machine


def count_regions(
    machine: Machine,
    domain: Domain = "space",
    *,
    time_limit: float | None = None,
    stop: Callable[[], bool] | None = None,
) -> RegionCount:
    """Count the linear regions of F̂ (Kiwaki's Definition 3), exactly.

    A region is a distinct affine piece of F̂ that is strictly the lowest somewhere in the domain.
    Equal pieces are one piece, and a piece that only touches the envelope is no region. A float
    parameter means its exact binary value.

    Parameters
    ----------
    machine
        Any machine.
    domain
        ``"space"`` for Rⁿ, ``"box"`` for [0, 1]ⁿ, ``"cube"`` for {0, 1}ⁿ, or a Box, Line, Segment,
        Plane, Triangle or Points.
    time_limit
        Seconds after which to stop and return proven bounds. Without one, a count that would take
        hours raises TooLargeError.
    stop
        Polled during the work, possibly from several threads. Returning True ends the count as the
        time limit does.

    Returns
    -------
    RegionCount
        The count and its regions or, if it was stopped, proven bounds.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> count = count_regions(gbm(2))
    >>> count.value, [str(v) for v in count.breakpoints]
    (4, ['0', '1', '2'])
    >>> count_regions(gbm(2), domain="box")
    <RegionCount on box: 1, exact>
    """
    check_machine(machine)
    check_domain(domain, machine.n_visible)
    budget = Budget(checked_seconds(time_limit), stop)
    score = Quadratic.of(machine).in_integers()[0]
    try:
        found = RegionSet.of(score, domain, budget)
    except TooLargeError as error:
        raise TooLargeError(error.cause, *count_remedies(domain)) from None
    counts = [factor.count for factor in found.factors]
    weaks = [count.weak for count in counts if count.weak is not None]
    methods = dict.fromkeys(count.method for count in counts if count.method != "constant")
    return RegionCount(
        lower=math.prod(count.lower for count in counts),
        upper=math.prod(count.upper for count in counts),
        machine=machine,
        domain=domain,
        method=", ".join(methods) or "no visible weights",
        weak=math.prod(weaks) if is_finite(domain) and len(weaks) == len(counts) else None,
        sample_limited=isinstance(domain, Points) and _is_sample_limited(counts[0], domain.rows),
        _found=found,
    )


def count_remedies(domain: Domain) -> list[Remedy]:
    """Return the ways out of a count that is too large."""
    ways = [
        remedy("set a time limit with {} to get proven bounds", ("time_limit", None)),
        remedy("sample with {}", "estimate_regions"),
    ]
    on_a_slice = remedy("count on a line or a plane with {}", ("domain", None))
    return ways + [on_a_slice] * isinstance(domain, str | Box)


def _is_sample_limited(count: PartCount, rows: Array) -> bool:
    n_distinct = len({tuple(row) if rows.dtype == object else (row + 0).tobytes() for row in rows})
    # With r regions among m distinct rows, at least 2r − m of the rows have a region to themselves.
    return count.regions is not None and 2 * (2 * count.lower - n_distinct) > n_distinct
