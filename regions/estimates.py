"""`estimate_regions`: a sampled figure, held to what is proven about the architecture."""

from contextlib import suppress
from dataclasses import replace

from softdeep.files import Seed, TooLargeError, generator, whole_number
from softdeep.regions.counting import Chart, Domain, RegionEstimate, check_domain, sampled_pieces
from softdeep.regions.extremes import upper_bound
from softdeep.regions.machines import Architecture, Machine, check_machine

MAX_ENTRIES = 100_000_000


def estimate_regions(
    machine: Machine, domain: Domain = "space", *, samples: int = 2000, rng: Seed = None
) -> RegionEstimate:
    """Estimate the number of regions from the states that annealing finds at random points.

    Points are uniform on a bounded domain and heavy-tailed on an unbounded one. Annealing can miss
    the true minimiser, and ties are ignored. Use `count_regions` whenever it finishes.

    Over Points, and on a cube, no point is visited twice.

    Parameters
    ----------
    machine, domain
        As in `count_regions`.
    samples, rng
        How many points to draw, and a seed or a Generator for them.

    Returns
    -------
    RegionEstimate
        Neither exact nor a bound.

    Examples
    --------
    >>> from softdeep.regions import gbm
    >>> estimate_regions(gbm(3, rescaled=True), "box", rng=0).estimate
    8.0
    """
    check_machine(machine)
    check_domain(domain, machine.n_visible)
    samples, random = whole_number(samples, "samples", least=2), generator(rng)
    if samples * max(sum(machine.layers), samples // 100) > MAX_ENTRIES:
        raise TooLargeError(f"{samples:,} samples are too many for this machine", "ask for fewer")
    found = sampled_pieces(machine, domain, samples, random)[0]
    with suppress(TooLargeError):
        most = upper_bound(_as_seen_on(domain, machine.architecture))
        return replace(found, estimate=float(min(found.estimate, most)))
    return found


def _as_seen_on(domain: Domain, architecture: Architecture) -> Architecture:
    """Return the architecture with a slice's coordinates in place of the visible units."""
    chart = Chart.of(domain, architecture.layers[0])
    if chart.frame is None:
        return architecture
    masks = {
        (k, l): mask if l else mask @ (chart.frame[1:] != 0).T
        for (k, l), mask in architecture.masks.items()
    }
    return Architecture((chart.dimension, *architecture.layers[1:]), masks)
