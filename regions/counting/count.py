"""`count_regions`: one entry to every way of counting."""

import math
from collections.abc import Callable

from softdeep.regions.counting.core.budget import Budget, checked_seconds
from softdeep.regions.counting.domains import Chart, Domain, Points, check_domain, is_finite
from softdeep.regions.counting.finite.tallies import count_on_cube, count_over_rows
from softdeep.regions.counting.methods import count_factors
from softdeep.regions.counting.results import Listing, RegionCount
from softdeep.regions.machines.machine import Machine, check_machine
from softdeep.regions.machines.quadratic import Quadratic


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
    domain
        ``"space"`` for Rⁿ, ``"box"`` for [0, 1]ⁿ, ``"cube"`` for {0, 1}ⁿ, or a Box, Line, Segment,
        Plane or Points.
    time_limit
        Seconds after which to stop and return proven bounds. Without one, a count that would take
        hours raises TooLargeError.
    stop
        Polled during the work, possibly from several threads. Returning True ends the count as the
        time limit does.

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
    score, scale = Quadratic.of(machine).in_integers()
    chart = Chart.of(domain, machine.n_visible)
    problem, sample_limited = chart.problem(score), False
    if isinstance(domain, Points):
        factor, sample_limited = count_over_rows(problem, domain.rows, budget)
        factors = [factor]
    else:
        factors = (count_on_cube if domain == "cube" else count_factors)(problem, budget)
    tallies = [factor.tally for factor in factors]
    weaks = [tally.weak for tally in tallies if tally.weak is not None]
    methods = dict.fromkeys(tally.method for tally in tallies if tally.method != "constant")
    return RegionCount(
        lower=math.prod(tally.lower for tally in tallies),
        upper=math.prod(tally.upper for tally in tallies),
        machine=machine,
        domain=domain,
        method=", ".join(methods) or "no visible weights",
        weak=math.prod(weaks) if is_finite(domain) and len(weaks) == len(tallies) else None,
        sample_limited=sample_limited,
        _found=Listing(score, scale, chart, problem, factors),
    )
