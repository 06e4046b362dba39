"""What a user can settle about a table. None leaves the matter to the reader."""

from dataclasses import dataclass

from softdeep.files.errors import InputError
from softdeep.files.scalars import shown, whole_number

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}

_CHOICES: dict[str, tuple[object, ...]] = {
    "numbers": ("exact", "compact", "floats", "bits"),
    "separator": (None, *SEPARATORS),
    "decimal": (None, "point", "comma"),
    "header": (None, True, False),
    "index": (None, True, False),
    "shortest_decimals": (True, False),
}


@dataclass(frozen=True)
class TableOptions:
    """The keywords of `read_table`."""

    numbers: str = "exact"
    may_be_column: bool = False
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    index: bool | None = None
    skip_lines: int = 0
    shortest_decimals: bool = False

    def __post_init__(self) -> None:
        whole_number(self.skip_lines, "skip_lines")
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            # pandas' header=0 means that there is one, so 0 must not pass for False.
            if not any(type(value) is type(choice) and value == choice for choice in choices):
                listed = ", ".join(map(repr, choices))
                raise InputError(f"{name} must be one of {listed}, got {shown(value)}")
