"""Installs wheels for the nodes' Python, which on Docker may not be the host's, into the user's cache."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from mpibed.backends.base import Interpreter
from mpibed.errors import TestbedError
from mpibed.store import cached

# pip takes only the tags that it is given. These are the ones that glibc 2.28 can run.
_MANYLINUX = ("2014", *(f"_2_{minor}" for minor in range(5, 29)))


def install_wheels(python: Interpreter, name: str, requirements: Sequence[str]) -> Path:
    """Return a directory for PYTHONPATH. `name` stands for these requirements in the cache."""
    version = ".".join(map(str, python.version))
    what = f"{name} for Python {version}"

    def build(directory: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-input", "--no-user"]
        platforms = [f"--platform=manylinux{glibc}_{python.machine}" for glibc in _MANYLINUX]
        wanted = ["--only-binary=:all:", f"--python-version={version}", *platforms, *requirements]
        done = subprocess.run(
            [*pip, "--target", directory, *wanted], capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise TestbedError(f"pip cannot install {what}:\n{done.stderr.strip()}")

    return cached(f"wheels/{name}-python{version}-{python.machine}", what, build)
