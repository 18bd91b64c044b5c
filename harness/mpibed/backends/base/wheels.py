"""Installs wheels for the nodes' Python, which on Docker may not be the host's, into the user's cache."""

import csv
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from mpibed.backends.base import HOST_PYTHON, Interpreter
from mpibed.support.errors import TestbedError
from mpibed.support.store import cached, file_damage

# pip takes only the tags that it is given. These are the ones that glibc 2.28 can run.
_MANYLINUX = ("2014", *(f"_2_{minor}" for minor in range(5, 29)))


class PipError(TestbedError):
    """What pip printed as it failed."""


def wheel_options(python: Interpreter) -> list[str]:
    """Return the options that have pip take only wheels, and those that fit this Python."""
    if python == HOST_PYTHON and sys.platform != "linux":
        return ["--only-binary=:all:"]
    platforms = [f"--platform=manylinux{glibc}_{python.machine}" for glibc in _MANYLINUX]
    return ["--only-binary=:all:", "--python-version={}.{}".format(*python.version), *platforms]


def pip_install(
    directory: Path,
    options: Sequence[str],
    requirements: Sequence[str],
    python: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Install into a directory. `python` is the interpreter that pip works with, if not mpibed's own."""
    pip = [sys.executable, "-m", "pip", *(["--python", python] if python else [])]
    install = ["install", "--quiet", "--no-input", "--no-user", "--target", str(directory), *options]
    done = subprocess.run(
        [*pip, *install, "--", *requirements],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise PipError(done.stderr.strip())


def install_wheels(python: Interpreter, name: str, requirements: Sequence[str]) -> Path:
    """Return a directory for PYTHONPATH. `name` stands for these requirements in the cache."""
    version = ".".join(map(str, python.version))
    what = f"{name} for Python {version}"

    def build(directory: Path) -> None:
        try:
            pip_install(directory, wheel_options(python), requirements)
        except PipError as error:
            raise TestbedError(f"pip cannot install {what}:\n{error}") from None

    def damage(directory: Path) -> str | None:
        problems = (_damage(directory, Requirement(each).name) for each in requirements)
        return next(filter(None, problems), None)

    return cached(f"wheels/{name}-python{version}-{python.machine}", what, build, damage)


def _damage(directory: Path, package: str) -> str | None:
    record = next(directory.glob(f"{package}-*.dist-info/RECORD"), None)
    return record_damage(record) if record else f"the list of {package}'s files is missing"


def record_damage(record: Path) -> str | None:
    """Compare a package's files with the list that pip wrote."""
    if not record.is_file():
        return f"{record} is missing"
    directory = record.parent.parent
    rows = [row for row in csv.reader(record.read_text(errors="replace").splitlines()) if len(row) == 3]
    for name, _, size in rows:
        # Byte code is listed with no size, and scripts as lying outside the directory.
        checked = size.isdigit() and not name.startswith("..")
        if checked and (problem := file_damage(directory / name, int(size))):
            return problem
    return None if rows else f"{record} is cut short"
