"""`softdeep explore`."""

from typing import Any

import click

from softdeep.cli.options import points_options


@click.command()
@click.argument("model", required=False)
@click.option("--data", metavar="DATA", help="Points to overlay, and to choose planes through.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@points_options
def explore(
    model: str | None, data: str | None, port: int, browser: bool, table: dict[str, Any]
) -> None:
    """Edit a machine in the browser, and watch its regions follow.

    The page is served on 127.0.0.1 until Ctrl-C, and needs no internet. MODEL is as in 'softdeep
    count'. DATA is a table of numbers, or a data set as in 'softdeep train'.
    """
    from softdeep.figures.explorer import check_installed

    check_installed()
    import threading
    import webbrowser

    from softdeep.cli.arguments import machine_from, points_from
    from softdeep.figures.explorer.server import serve
    from softdeep.figures.explorer.work.settings import Settings

    machine = None if model is None else machine_from(model)
    rows = None if data is None else points_from(data, **table)

    def announce(address: str) -> None:
        click.echo(f"The explorer is at {address} (Ctrl-C ends it)")
        if browser:
            # Opening can wait for the browser, which in turn waits for this server.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(Settings.of(machine, rows), port, announce)
