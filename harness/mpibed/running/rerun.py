"""Spells the command that repeats a run."""

import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mpibed.case.matrix import values_of
from mpibed.case.model import Case
from mpibed.results import Prediction
from mpibed.running.options import Options
from mpibed.support.combinations import assignments
from mpibed.targets.base import Target


def rerun_command(
    case: Case,
    target: Target,
    backend: str,
    predict: Prediction | None,
    env: Iterable[str],
    asked: Options,
) -> str:
    """Return the command that repeats a run from the current directory. `env` names what was passed."""
    path = _near(case.path.absolute())
    options = ["--target", target.name, "--backend", backend, *asked.words()]
    if predict:
        options += ["--predict", predict]
    for assignment in assignments(values_of(case)):
        options += ["--matrix", assignment]
    for name in env:
        options += ["--env", name]
    return shlex.join([*_program(), "run", f"./{path}" if path.startswith("-") else path, *options])


@cache
def _program() -> list[str]:
    """Return the words that start this installation. Plain `mpibed` does only if PATH leads to it."""
    script = Path(sysconfig.get_path("scripts"), "mpibed")
    if not script.exists():
        return [sys.executable, "-m", "mpibed"]
    on_path = shutil.which("mpibed")
    return ["mpibed" if on_path and script.samefile(on_path) else str(script)]


def _near(path: Path) -> str:
    """Spell a path from the current directory, if it lies under that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
