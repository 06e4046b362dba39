"""What the claims on the cube share."""

from softdeep import regions
from softdeep.proofs.claims import audit
from softdeep.regions import Machine

STRICT = "a region on the cube is a piece that alone is lowest at some vertex"
SEE_MAXIMA = "The cube has only 2^N₀ points. The true maxima are in cube-maxima."


def outnumbers_the_vertices(claimed: int, best: Machine) -> tuple[bool, str]:
    """Return whether a machine with `claimed` regions on Rⁿ has too few vertices to show them."""
    vertices, on_cube = 2**best.n_visible, audit.count(best, "cube")
    stands = audit.count(best) == claimed > vertices >= on_cube
    return (
        stands,
        f"{claimed} regions claimed and reached on Rⁿ, but {vertices} vertices; this machine has "
        f"{on_cube} there",
    )


def within(machine: Machine, most: int) -> bool:
    """Return whether at most `most` pieces are lowest at some vertex, even with ties allowed."""
    counted = regions.count_regions(machine, "cube")
    return counted.weak is not None and counted.value <= counted.weak <= most
