"""Installs wheels for the nodes' Python, which on Docker may not be the host's, into the user's cache."""

import csv
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement

from mpibed.backends.base import Interpreter
from mpibed.support.errors import TestbedError
from mpibed.support.store import cached, file_damage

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

    def damage(directory: Path) -> str | None:
        problems = (_damage(directory, Requirement(each).name) for each in requirements)
        return next(filter(None, problems), None)

    return cached(f"wheels/{name}-python{version}-{python.machine}", what, build, damage)


def _damage(directory: Path, package: str) -> str | None:
    """Compare a package's files with the list that pip wrote."""
    record = next(directory.glob(f"{package}-*.dist-info/RECORD"), None)
    if record is None:
        return f"the list of {package}'s files is missing"
    rows = [row for row in csv.reader(record.read_text(errors="replace").splitlines()) if len(row) == 3]
    for name, _, size in rows:
        # Byte code is listed with no size, and scripts as lying outside the directory.
        checked = size.isdigit() and not name.startswith("..")
        if checked and (problem := file_damage(directory / name, int(size))):
            return problem
    return None if rows else f"{record} is cut short"
