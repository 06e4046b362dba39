"""A Python file of a user's own claims."""

import runpy
import sys
import sysconfig
import traceback
from pathlib import Path

from softdeep import regions
from softdeep.proofs.claim import Claim
from softdeep.regions import InputError
from softdeep.regions.formats.files import PathLike, as_path

_OWN_FOLDERS = (str(Path(__file__).parents[1]), str(Path(regions.__file__).parent))


def load_claims(path: PathLike) -> list[Claim]:
    """Run a Python file, and return the claims among its variables, or in lists there."""
    file = as_path(path)
    if not file.is_file():
        raise InputError(f"cannot read {file}: there is no such file")
    # As for a script, the modules beside it can be imported.
    sys.path.insert(0, folder := str(file.resolve().parent))
    try:
        variables = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        raise InputError(f"{file}: {described(error)}") from None
    finally:
        sys.path.remove(folder)
    claims: dict[str, Claim] = {}
    for value in variables.values():
        for found in value if isinstance(value, list | tuple) else [value]:
            if isinstance(found, Claim) and claims.setdefault(found.id, found) is not found:
                raise InputError(f"{file}: two claims have the id {found.id!r}")
    if not claims:
        raise InputError(f"{file} defines no claim; assign a proofs.Claim to a variable in it")
    return list(claims.values())


def described(error: BaseException) -> str:
    """Return an error in one line, with its last place in code that is no library's."""
    libraries = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), *_OWN_FOLDERS, "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
