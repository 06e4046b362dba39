"""The commands about counts: `count`, `estimate`, `check` and `chambers`."""

from dataclasses import asdict
from typing import Any

import click

from softdeep.cli.options import points_options, table_options
from softdeep.cli.terminal import (
    FAILED,
    INTERRUPTED,
    catching_ctrl_c,
    json_option,
    note,
    print_json,
    print_table,
    seed_option,
    showing_progress,
)

_domain_option = click.option(
    "--domain", default="space", show_default=True, metavar="D", help="Where to count."
)


@click.command()
@click.argument("model")
@_domain_option
@click.option("--regions", "listed", is_flag=True, help="List each region, with its witness.")
@click.option("--explain", is_flag=True, help="Say why the count is below its bound.")
@click.option("--certificate", metavar="FILE", help="Write evidence for 'softdeep check'.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop counting by then with proven bounds, as Ctrl-C does.",
)
@points_options
@json_option
def count(
    model: str,
    domain: str,
    listed: bool,
    explain: bool,
    certificate: str | None,
    time_limit: float | None,
    table: dict[str, Any],
    as_json: bool,
) -> int:
    """Count the linear regions of a machine, exactly.

    MODEL is a .json, .npz, .mat or .safetensors file, or a built-in such as gbm:5, gbm:5:rescaled
    or bundle:2,3.

    \b
    D is one of
      space            all real points
      box              [0, 1] in each coordinate
      cube             the binary points
      box:LOW:HIGH     as in box:-1:1 or box:0,0:1,2
      line:P:Q         through two points, as in line:0,0:1,1
      segment:P:Q      between two points
      plane:P:Q:R      through three points
      points:DATA      the rows of a table, or of data as in 'softdeep train'
    The points of a box or a slice may be the rows of a table too, as in plane:FILE, or some rows of
    any data, counted from 1, as in plane:DATA@1,5,9.
    """
    from softdeep import regions
    from softdeep.cli.arguments import (
        check_not_input,
        check_within_reach,
        domain_from,
        domain_source,
        machine_from,
    )
    from softdeep.cli.counting import output
    from softdeep.regions.certificates.files import check_certifiable

    if time_limit is None:
        check_within_reach(model, domain)
    machine, where = machine_from(model), domain_from(domain, table)
    if certificate is not None:
        check_certifiable(where)
        check_not_input(certificate, [model, domain_source(domain)[0]])
    with showing_progress():
        with catching_ctrl_c() as pressed:
            result = regions.count_regions(
                machine, where, time_limit=time_limit, stop=pressed.is_set
            )
        document = output.summary(result, domain.partition(":")[0])
        complete = result.exact and not pressed.is_set()
        if complete and explain:
            document |= output.explanation(result)
        if complete and listed:
            document |= output.listing(result)
        if complete and certificate is not None:
            regions.write_certificate(machine, certificate, where)
            document["certificate"] = certificate
    if not complete and (explain or listed or certificate):
        note("the count was stopped, so there is no list, explanation or certificate")
    for text in output.notes(result):
        note(text)
    (print_json if as_json else output.print_readable)(document)
    return INTERRUPTED if pressed.is_set() else 0


@click.command()
@click.argument("model")
@_domain_option
@click.option("--samples", type=int, default=2000, show_default=True, help="Points to sample.")
@seed_option
@points_options
@json_option
def estimate(
    model: str, domain: str, samples: int, seed: int, table: dict[str, Any], as_json: bool
) -> None:
    """Estimate the regions of a machine that is too large to count.

    The figure comes from sampling. It is neither exact nor a bound, and it tends to be low. MODEL
    and D are as in 'softdeep count'.
    """
    from softdeep import regions
    from softdeep.cli.arguments import domain_from, machine_from

    machine, where = machine_from(model), domain_from(domain, table)
    with showing_progress():
        result = regions.estimate_regions(machine, where, samples=samples, rng=seed)
    if result.sample_limited:
        note("most points had a piece to themselves, so this measures the sample, not the machine")
    if as_json:
        print_json(asdict(result) | {"sample_limited": result.sample_limited, "exact": False})
        return
    caveat = "set by the sample size" if result.sample_limited else "sampled"
    print_table(
        [
            ("estimate", f"about {result.estimate:.0f} ({caveat}; neither exact nor a bound)"),
            ("observed", f"{result.observed} pieces at {result.samples} points"),
            ("coverage", f"{result.coverage:.1%} of the points share their piece with another"),
        ]
    )


@click.command()
@click.argument("file")
@json_option
def check(file: str, as_json: bool) -> int:
    """Verify a certificate from 'softdeep count --certificate'.

    The exit status is 1 if it is false.
    """
    from softdeep import regions

    with showing_progress():
        result = regions.check_certificate(file)
    if as_json:
        proved = str(result.count) if result.valid else None
        print_json({"valid": result.valid, "count": proved, "fault": result.fault})
    else:
        click.echo(
            f"valid: exactly {result.count} regions" if result else f"invalid: {result.fault}"
        )
    return 0 if result.valid else FAILED


@click.command()
@click.argument("file")
@table_options
@json_option
def chambers(file: str, table: dict[str, Any], as_json: bool) -> None:
    """Count the chambers of an arrangement of hyperplanes, exactly.

    FILE is a table with a row a_1, ..., a_d, c for each hyperplane a.v + c = 0. Numbers may be
    integers, decimals or fractions, and are taken exactly as written. FILE may also hold one
    matrix, as a .npy or .mat file does, or be an .ine file of cdd or lrs, whose rows put c first.
    """
    from softdeep import regions
    from softdeep.cli.arguments import print_notes
    from softdeep.regions.formats.arrangement_files import read_arrangement
    from softdeep.regions.scalars import format_number

    with showing_progress():
        rows, notes = read_arrangement(file, **table)
    print_notes(file, notes)
    with showing_progress():
        result = regions.count_chambers(rows[:, :-1], rows[:, -1])
    if result.n_hyperplanes < len(rows):
        idle = len(rows) - result.n_hyperplanes
        note(f"{idle} of {len(rows)} rows cut nothing new: each is a repeat or has a zero normal")
    total, bounded = format_number(result.value), format_number(result.bounded)
    coefficients = [format_number(c) for c in result.characteristic_polynomial]
    sizes = {
        "hyperplanes": result.n_hyperplanes,
        "dimension": result.dimension,
        "rank": result.rank,
    }
    if as_json:
        counts = {"count": total, "bounded": bounded, "characteristic_polynomial": coefficients}
        print_json(counts | sizes)
        return
    counted = [("chambers", total), ("bounded", bounded), ("polynomial", _polynomial(coefficients))]
    print_table([*counted, *((name, str(size)) for name, size in sizes.items())])


def _polynomial(coefficients: list[str]) -> str:
    terms = []
    for power, text in zip(range(len(coefficients) - 1, -1, -1), coefficients, strict=True):
        size, variable = text.lstrip("-"), {0: "", 1: "t"}.get(power, f"t^{power}")
        if size != "0":
            sign = "-" if text.startswith("-") else "+"
            terms.append(f"{sign} {'' if size == '1' and variable else size}{variable}")
    return " ".join(terms).removeprefix("+ ")
