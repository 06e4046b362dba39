"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

MACHINE_SUFFIXES = (".json", ".npz", ".mat", ".safetensors")

_TABLE_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "separator": (
        "--separator",
        {
            "type": click.Choice(["comma", "semicolon", "tab", "space", "pipe"]),
            "metavar": "NAME",
            "help": "In a table: comma, semicolon, tab, space or pipe.",
        },
    ),
    "decimal": (
        "--decimal",
        {"type": click.Choice(["point", "comma"]), "help": "A table's decimal mark."},
    ),
    "header": ("--header/--no-header", {"help": "Whether a table's first row names its columns."}),
    "index": ("--index/--no-index", {"help": "Whether a table's first column labels its rows."}),
    "skip_lines": (
        "--skip-lines",
        {"type": click.IntRange(min=0), "metavar": "N", "help": "Skip a table's first N lines."},
    ),
    "shortest_decimals": (
        "--shortest-decimals",
        {"is_flag": True, "help": "Read printed floats such as 1.000000000000000056e-01 as 0.1."},
    ),
}


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the table reader's options; it gets those that were set as a dict, `table`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> Any:
        values = {name: arguments.pop(name) for name in _TABLE_OPTIONS}
        return command(table={k: v for k, v in values.items() if v is not None}, **arguments)

    decorated: Callable[..., Any] = gathered
    for name, (flag, settings) in reversed(_TABLE_OPTIONS.items()):
        decorated = click.option(flag, name, default=None, **settings)(decorated)
    return decorated
