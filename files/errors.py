"""The errors that softdeep raises on purpose, and the notes that it leaves.

Both keep their cause apart from their remedies. A remedy names options, and each front end spells
those in its own terms: a keyword, a flag or a control. As plain text, they speak to Python.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, Self

_PACKAGES = {"sklearn": "scikit-learn"}


# A keyword with its value, or with None for any value; or the name of a function.
Option = tuple[str, object] | str
# Returns what a front end calls an option, or None if it has no such option.
Spelling = Callable[[Option], str | None]


class Remedy(NamedTuple):
    """A way out. Each ``{}`` in `text` stands for one of `options`."""

    text: str
    options: tuple[Option, ...] = ()


def remedy(text: str, *options: Option) -> Remedy:
    """Return a way out that takes these options."""
    return Remedy(text, options)


def _as_keyword(option: Option) -> str:
    if isinstance(option, str):
        return option
    return f"{option[0]}={'…' if option[1] is None else repr(option[1])}"


def worded(message: object, spell: Spelling) -> str:
    """Return an error or a note with those of its remedies whose options a front end has.

    Examples
    --------
    >>> note = Note("line 1 is read as data", remedy("say {} if it is not", ("header", True)))
    >>> note
    'line 1 is read as data; say header=True if it is not'
    >>> worded(note, lambda option: None)
    'line 1 is read as data'
    """
    ways = []
    for text, options in getattr(message, "remedies", ()):
        if None not in (words := [spell(option) for option in options]):
            ways.append(text.format(*words) if words else text)
    return "; ".join(filter(None, [str(getattr(message, "cause", message)), ", or ".join(ways)]))


class Note(str):
    """A remark on a result. It is a str, and keeps its `cause` and `remedies` as an error does."""

    cause: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, cause: str, *remedies: Remedy | str) -> Self:
        parts = SoftdeepError(cause, *remedies)
        note = super().__new__(cls, parts)
        note.cause, note.remedies = parts.cause, parts.remedies
        return note


def noted_at(place: object, note: str) -> Note:
    """Return a note that begins with the file that it is about."""
    return Note(f"{place}: {getattr(note, 'cause', note)}", *getattr(note, "remedies", ()))


class SoftdeepError(Exception):
    """Base class of every error that softdeep raises on purpose.

    Attributes
    ----------
    cause
        What is wrong, with no advice.
    remedies
        The ways out, each a `text` and the `options` that its ``{}`` stand for.
    """

    cause: str
    remedies: tuple[Remedy, ...]

    def __init__(self, cause: str = "", *remedies: Remedy | str) -> None:
        self.cause = cause
        self.remedies = tuple(Remedy(r) if isinstance(r, str) else r for r in remedies if r)
        super().__init__(worded(self, _as_keyword))


class InputError(SoftdeepError, ValueError):
    """An argument or a file is wrong; the message names the cause."""


class TooLargeError(InputError):
    """The work was refused for its size; the message names the way out."""


class UndecidedError(SoftdeepError):
    """An exact answer was asked of a count that has only bounds."""


def library(module: str, job: str) -> Any:
    """Import a module, or say what to install for this job."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        top = module.partition(".")[0]
        raise InputError(
            f"{job} needs {top} ({error})",
            f"install it with: pip install {_PACKAGES.get(top, top)}",
        ) from None


def raised_at(place: object, error: InputError, *remedies: Remedy | str) -> InputError:
    """Return an error that begins with the place that it is about, and has further remedies."""
    return type(error)(f"{place}: {error.cause}", *error.remedies, *remedies)
