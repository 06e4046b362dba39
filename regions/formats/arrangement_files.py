"""An arrangement of hyperplanes, from a table or from an .ine file."""

from itertools import chain
from typing import Any

from softdeep.regions.arrays import Array
from softdeep.regions.errors import InputError
from softdeep.regions.formats.files import MAX_TEXT_BYTES, PathLike, as_path, reading
from softdeep.regions.formats.ine import is_ine, parse_ine
from softdeep.regions.formats.table import table_in, table_text
from softdeep.regions.formats.tables.options import Options


def read_arrangement(path: PathLike, **options: Any) -> tuple[Array, list[str]]:
    """Return a row ``a_1, …, a_d, c`` for each hyperplane, and notes on how they were read."""
    given = Options(**options)
    with reading(path) as file:
        pieces, checked = table_text(file, given, MAX_TEXT_BYTES)
        first = next(pieces, "")
        # Read as a table, the rows of an .ine file would have their constant in the wrong place.
        if is_ine(first) or as_path(path).suffix.lower() == ".ine":
            if options.keys() - {"shortest_decimals"}:
                raise InputError("of the options for tables, .ine takes only --shortest-decimals")
            return parse_ine("".join([first, *pieces]), shortest_decimals=checked.shortest_decimals)
        table = table_in(chain([first], pieces), checked)
        if not len(table.rows):
            empty = "there are no hyperplanes and so no dimension; it is taken as a line"
            return table.rows.reshape(0, 2), [empty]
        if table.rows.shape[1] < 2:
            raise InputError("a row needs a normal and then a constant, got one number")
        return table.rows, list(table.notes)
