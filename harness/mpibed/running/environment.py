"""The script's environment: what it starts from, and what the user adds with `--env`."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping

from mpibed.support.errors import UsageError
from mpibed.support.text import SHORTEST_SECRET

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# Settings of the caller's own MPI, its libraries and its batch system would change what the target does.
_WITHHELD_PREFIXES = (
    *("OMPI_", "OPAL_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "MPIEXEC_", "MPI4PY_", "HWLOC_", "MPIBED_"),
    *("UCX_", "UCC_", "FI_", "PSM2_", "PSM3_", "SLURM_", "PBS_", "LSB_", "SGE_", "BASH_FUNC_"),
    *("MPIR_CVAR_", "MPICH_", "HYDRA_"),
)
# These would change how the command or the ranks start, or describe the caller's own shell.
_WITHHELD = {"BASH_ENV", "ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "PWD", "OLDPWD", "SHLVL", "HOSTNAME"}
_WITHHELD |= {"PYTHONUNBUFFERED", "PYTHONHOME", "PYTHONINSPECT", "PYTHONOPTIMIZE", "PYTHONSAFEPATH"}


def parse_passed(words: Iterable[str]) -> dict[str, str]:
    """Read each `NAME` as the caller's variable, and each `NAME=VALUE` as it is."""
    passed = {}
    for word in words:
        name, equals, value = word.partition("=")
        require_passable([name])
        if not equals and name not in os.environ:
            raise UsageError(f"--env {name}: you have no such variable. Export it, or write {name}=VALUE")
        passed[name] = value if equals else os.environ[name]
    return passed


def require_passable(names: Iterable[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            raise UsageError("--env takes NAME or NAME=VALUE, where NAME has letters, digits and '_'")
        if name in ("HOME", "BASH_ENV") or name.startswith("MPIBED_"):
            raise UsageError(f"--env {name}: mpibed sets this itself. Set it in the script instead")


def secrets_of(passed: Mapping[str, str]) -> tuple[str, ...]:
    """Return the texts that reports must mask, longest first."""
    texts = set()
    for name, value in passed.items():
        texts |= {line for line in value.splitlines() if len(line) >= SHORTEST_SECRET}
        if 0 < len(value) < SHORTEST_SECRET:
            texts.add(f"{name}={value}")
    return tuple(sorted(texts, key=len, reverse=True))


def clean_environment(*, on_host: bool) -> dict[str, str]:
    """Return what a case starts from, besides the variables of the back end and the target."""
    environment = {"LANG": "en_US.UTF-8" if on_host and sys.platform == "darwin" else "C.UTF-8"}
    # A Python from an environment module may find its own library only through this variable.
    libraries = sysconfig.get_config_var("LIBDIR")
    if on_host and libraries in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
        environment["LD_LIBRARY_PATH"] = libraries
    return environment


def callers_environment() -> dict[str, str]:
    """Return what `exec` starts from."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD and not name.startswith(_WITHHELD_PREFIXES)
    }
