"""`softdeep study`."""

import textwrap
from dataclasses import asdict

import click

from softdeep.cli.terminal import json_option, note, print_json, showing_progress


@click.command()
@click.option("--quick", is_flag=True, help="A small version that takes seconds, and no download.")
@click.option("--out", metavar="DIR", help="Keep results, tables and figures here; resume from it.")
@click.option("--seeds", type=int, metavar="N", help="Seeds for each machine.  [default: 5]")
@click.option("--updates", type=int, metavar="N", help="Updates in each run.  [default: 8000]")
@json_option
def study(
    quick: bool, out: str | None, seeds: int | None, updates: int | None, as_json: bool
) -> None:
    """Compare RBMs, DBMs and sDBMs where likelihoods are exact.

    The full study takes about half an hour on one core, on bars and stripes and on NLTCS, which is
    read from the folder $SOFTDEEP_DATA or else downloaded once. docs/study.md has the method.
    """
    from softdeep import learning
    from softdeep.proofs.tabular import format_table
    from softdeep.regions.formats.files import make_folder, writing

    folder = None if out is None else make_folder(out)
    if folder is None and not quick:
        note("this takes about half an hour; with --out DIR it can be stopped and resumed")
    with showing_progress():
        path = None if folder is None else folder / "study.json"
        result = learning.run_study(quick=quick, seeds=seeds, updates=updates, path=path)
    findings, tables = result.findings(), result.tables()
    if folder is not None:
        from softdeep.figures.export import save_figure
        from softdeep.figures.learning.study import FIGURES

        parts = ["<!-- softdeep study, format 1 -->", "\n".join(f"- {text}" for text in findings)]
        parts += [f"### {t.title}\n\n{format_table(t.header, t.rows, 'markdown')}" for t in tables]
        with writing(folder / "study.md") as file:
            file.write(("\n\n".join(parts) + "\n").encode())
        for name, figure in FIGURES.items():
            save_figure(figure.draw(result), folder / f"{name}.svg")
    if as_json:
        print_json(asdict(result) | {"findings": findings})
        return
    for table in tables:
        click.echo(f"{table.title}\n{format_table(table.header, table.rows)}\n")
    for text in findings:
        click.echo(textwrap.fill(text, 100, initial_indent="- ", subsequent_indent="  "))
