"""Install the pinned Lean unless it is there: with elan, or else from conda-forge."""

import os
import shutil
import subprocess
import sys

from softdeep.proofs import lean_runner


def installers() -> list[list[str]]:
    """Return the commands that may get Lean on this computer, the preferred one first."""
    conda = ["create", "--yes", "--quiet", "--prefix", str(lean_runner.own_installation())]
    conda += ["--override-channels", "--channel", "conda-forge", f"lean4={lean_runner.VERSION}"]
    commands = [["elan", "toolchain", "install", lean_runner.TOOLCHAIN]]
    commands += [[program, *conda] for program in ("micromamba", "mamba", "conda")]
    return [command for command in commands if shutil.which(command[0])]


def main() -> str | None:
    """Return None once Lean is found, or else why it is not."""
    # An installation that the user named is never replaced by another.
    for command in [] if os.environ.get(lean_runner.LEAN_VARIABLE) else installers():
        if lean_runner.why_no_lean():
            print("Getting Lean, about 4 GB:", *command, flush=True)
            if subprocess.run(command).returncode:
                shutil.rmtree(lean_runner.own_installation(), ignore_errors=True)
    return lean_runner.why_no_lean()


if __name__ == "__main__":
    sys.exit(main())
