"""Installs a case's wheels for the ranks' Python. Nothing of theirs runs on the host."""

import hashlib
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from mpibed.backends.base import Interpreter
from mpibed.backends.base.wheels import PipError, pip_install, record_damage, wheel_options
from mpibed.support.errors import TestbedError
from mpibed.support.store import cached

_CONTENTS = "mpibed-contents"  # lists the folders that describe the installed distributions
# pip starts a script with its own Python, through the shell if that one's path is long.
_SHEBANG = re.compile(rb"#!(/bin/sh\n'''exec' .*\n' '''|.*python.*)\n")


def install_requirements(
    python: Interpreter, requirements: Sequence[Requirement], provided: Collection[str]
) -> Path:
    """Return a directory for PYTHONPATH. It lacks the `provided` packages, which the wheels must not hide."""
    texts = [str(each) for each in requirements]
    version = ".".join(map(str, python.version))
    what = f"{', '.join(texts)} for Python {version}"
    digest = hashlib.sha256(repr((texts, sorted(provided))).encode()).hexdigest()[:12]

    def build(directory: Path) -> None:
        try:
            pip_install(directory, wheel_options(python), texts)
        except PipError as error:
            raise TestbedError(
                f"packages: pip cannot install {what}. "
                f"Check the names and versions; only wheels are taken:\n{error}"
            ) from None
        for path in list(directory.iterdir()):
            if re.split(r"[-.]", path.name)[0].lower() in provided:
                shutil.rmtree(path)
        finish(directory)

    return cached(f"wheels/case-{digest}-python{version}-{python.machine}", what, build, damage)


def finish(directory: Path) -> None:
    """Have the scripts run with the target's Python, and note what was installed."""
    for script in directory.glob("bin/*"):
        if script.is_file() and (shebang := _SHEBANG.match(text := script.read_bytes())):
            script.write_bytes(b"#!/usr/bin/env python\n" + text[shebang.end() :])
    (directory / _CONTENTS).write_text("".join(f"{each.name}\n" for each in directory.glob("*.dist-info")))


def damage(directory: Path) -> str | None:
    if not (directory / _CONTENTS).is_file():
        return "the list of its packages is missing"
    records = (directory / name / "RECORD" for name in (directory / _CONTENTS).read_text().splitlines())
    return next(filter(None, map(record_damage, records)), None)
