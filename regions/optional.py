"""Libraries that only some jobs need."""

import importlib
from typing import Any

from softdeep.regions.errors import InputError

_PACKAGES = {"sklearn": "scikit-learn"}


def library(module: str, job: str) -> Any:
    """Import a module, or say what to install for this job."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        top = module.partition(".")[0]
        raise InputError(
            f"{job} needs {top} ({error}); install it with: pip install {_PACKAGES.get(top, top)}"
        ) from None
