"""A figure as PGF commands, whose text LaTeX sets in the document's own fonts."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text

from softdeep.files import InputError, escaped, shown

# LaTeX reads the names of the images from the figure's file.
_PLAIN_NAME = re.compile(r"[^\\{}%#~^&$]+")


def pgf_files(figure: Figure, name: str, **options: Any) -> dict[str, bytes]:
    """Return the file of this name, last, and the PNG files that it includes, by their names."""
    from matplotlib.backends.backend_pgf import LatexError

    with tempfile.TemporaryDirectory() as folder:
        try:
            figure.savefig(Path(folder, name), format="pgf", **options)
        except (RuntimeError, ValueError, LatexError) as error:
            said = [line for line in str(error).splitlines() if line.startswith("!")]
            reason = (said or str(error).splitlines())[0].removeprefix("! ")
            raise InputError(
                f"a .pgf needs LaTeX to measure its text, which failed: {reason}",
                "end the name with .pdf",
            ) from None
        paths = sorted(Path(folder).iterdir(), key=lambda path: path.name == name)
        if len(paths) > 1 and not _PLAIN_NAME.fullmatch(name):
            raise InputError(f"LaTeX could not include the images of {shown(name)}", "rename it")
        return {path.name: path.read_bytes() for path in paths}


@contextmanager
def text_in_latex(figure: Figure) -> Iterator[None]:
    """Spell the text of a figure, outside its formulas, so that LaTeX prints it as it is."""
    plain = {text: text.get_text() for text in figure.findobj(Text)}
    for text, words in plain.items():
        parts = re.split(r"((?<!\\)\$.*?(?<!\\)\$)", words) if text.get_parse_math() else [words]
        parts[::2] = [escaped(part, "latex") for part in parts[::2]]
        text.set_text("".join(parts))
    try:
        yield
    finally:
        for text, words in plain.items():
            text.set_text(words)
