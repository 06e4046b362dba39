"""The errors that softdeep raises on purpose."""


class SoftdeepError(Exception):
    """Base class of every error below."""


class InputError(SoftdeepError, ValueError):
    """An argument or a file is wrong; the message names the cause."""


class TooLargeError(InputError):
    """The work was refused for its size; the message names the way out."""


class UndecidedError(SoftdeepError):
    """An exact answer was asked of a count that has only bounds."""
