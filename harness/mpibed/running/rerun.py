"""The command that repeats a run, as reports print it."""

import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mpibed.case.model import Case
from mpibed.results import Prediction
from mpibed.targets.base import Target


def rerun_command(
    case: Case, target: Target, backend: str, predict: Prediction | None, env: Iterable[str]
) -> str:
    """Return the command that repeats a run from the current directory. `env` names what was passed."""
    path = _near(case.path.absolute())
    options = ["--target", target.name, "--backend", backend, *(["--predict", predict] if predict else [])]
    options += [word for name in env for word in ("--env", name)]
    return shlex.join([*_program(), "run", f"./{path}" if path.startswith("-") else path, *options])


@cache
def _program() -> list[str]:
    """Say `mpibed` only if that is this very installation, which an inactive environment's is not."""
    script = Path(sysconfig.get_path("scripts"), "mpibed")
    if not script.exists():
        return [sys.executable, "-m", "mpibed"]
    on_path = shutil.which("mpibed")
    return ["mpibed" if on_path and script.samefile(on_path) else str(script)]


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
