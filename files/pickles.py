"""A pickle names the module of each class, and so needs the modules that a release had."""

import sys


def keep_loading(package: str, moved: dict[str, str]) -> None:
    """Let each former module of `package` stand for the loaded one that now has its classes."""
    for former, present in moved.items():
        sys.modules[f"{package}.{former}"] = sys.modules[f"softdeep.{present}"]
