"""Loads into a daemon what each of its forked ranks would otherwise load for itself."""

import gc
import importlib
import os
from contextlib import suppress

from mpibed_runtime.launch.interpreter import precompiled
from mpibed_runtime.launch.ranks import Command
from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import series_of

# Modules that are slow to import, and whose state after a fork is as good as new.
_SHAREABLE = frozenset(
    {"numpy", "argparse", "dataclasses", "datetime", "decimal", "hashlib", "pathlib", "random", "shutil"}
    | {"socket", "statistics", "subprocess", "tempfile", "threading", "traceback", "unittest"}
)


def warm_up(commands: list[Command]) -> None:
    """Prepare to fork a rank for each command. A lone rank has nobody to share with."""
    if len(commands) > 1:
        load_runtime()
        for command in set(commands):
            assert command.python and command.source
            os.chdir(command.directory)
            command.python = precompiled(command.python)
            for name in sorted(_SHAREABLE & command.source.libraries):
                _preload(name)
    # Were the collector to visit these objects, each rank would get its own copy of their pages.
    gc.freeze()
    gc.enable()


def load_runtime() -> None:
    """Import the API and the built-in components. Plug-ins are left to the ranks."""
    for name in ("mpi4py", "mpibed_runtime.api.namespace"):  # not mpi4py.MPI, which calls MPI_Init
        importlib.import_module(name)
    defaults = Variables({}, series_of(os.environ), Console(""))
    for framework in frameworks.values():
        framework.find(defaults)


def _preload(name: str) -> None:
    # With more than one thread, NumPy's OpenBLAS would start some in a process that is about to fork.
    before = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(ImportError):  # the program will meet this itself
        importlib.import_module(name)
    if before is None:
        del os.environ["OPENBLAS_NUM_THREADS"]
    else:
        os.environ["OPENBLAS_NUM_THREADS"] = before
