"""Loads into a daemon what each of its forked ranks would otherwise load for itself."""

import gc
import importlib
import os
from contextlib import suppress

from mpibed_runtime.launch.interpreter import precompiled
from mpibed_runtime.launch.loader import CompiledProgram
from mpibed_runtime.launch.ranks import RankProgram
from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import series_of

# Modules that are slow to import, and that work in a forked child as if it had imported them itself.
_SHAREABLE = frozenset(
    {"numpy", "argparse", "dataclasses", "datetime", "decimal", "hashlib", "pathlib", "random", "shutil"}
    | {"socket", "statistics", "subprocess", "tempfile", "threading", "traceback", "unittest"}
)


def warm_up(programs: list[RankProgram]) -> None:
    """Prepare to fork a rank for each item. A program appears once for each of its ranks."""
    if len(programs) > 1:  # loading ahead saves nothing for a single rank
        load_runtime()
        for program in set(programs):
            if program.compiled:
                _load_doorway(program.compiled)
                continue
            assert program.python and program.source
            os.chdir(program.directory)
            program.python = precompiled(program.python)
            for name in sorted(_SHAREABLE & program.source.libraries):
                _preload(name)
    # The collector writes to each object that it visits, which would make every rank copy the pages that it
    # shares with the daemon. Frozen objects are never visited.
    gc.freeze()
    gc.enable()


def load_runtime() -> None:
    """Import the API and the built-in components. Plug-ins are left to the ranks."""
    # Not mpi4py.MPI, which calls MPI_Init. A rank needs `threads` as soon as one of its waits is long.
    for name in ("mpi4py", "mpibed_runtime.api.namespace", "mpibed_runtime.rank.threads"):
        importlib.import_module(name)
    defaults = Variables({}, series_of(os.environ), Console(""))
    for framework in frameworks.values():
        framework.find(defaults)


def _load_doorway(program: CompiledProgram) -> None:
    from mpibed_runtime.compiled import table

    importlib.import_module("mpibed_runtime.rank.compiled")
    if not table.has_all(program.functions):
        table.load(table.OTHERS)


def _preload(name: str) -> None:
    # NumPy's OpenBLAS starts its threads at import, and a process with threads cannot safely fork.
    before = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(ImportError):  # the ranks will report it when they import the module
        importlib.import_module(name)
    if before is None:
        del os.environ["OPENBLAS_NUM_THREADS"]
    else:
        os.environ["OPENBLAS_NUM_THREADS"] = before
