"""Loads into a daemon what each of its forked ranks would otherwise load for itself."""

import gc
import importlib
import os
import re
from contextlib import suppress

from mpibed_runtime.launch.interpreter import PythonProgram, precompiled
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
            assert command.python
            os.chdir(command.directory)
            command.python = precompiled(command.python)
            for name in sorted(_SHAREABLE & _imported_by(command.python)):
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


def _imported_by(program: PythonProgram) -> set[str]:
    """Guess the libraries that a program imports, from its text and that of the modules beside it."""
    scripts = [] if program.mode else [program.target]
    names = _names_imported(program.target) if program.mode == "-c" else set()
    if program.mode == "-m":
        # The program proper is often an argument, as in `-m mpi4py program.py`.
        scripts = [word for word in program.arguments if word.endswith(".py")][:1]
        names = {program.target.replace(".", os.sep)}
    names = names.union(*map(_names_in_file, scripts))
    folder = os.path.dirname(scripts[0]) if scripts else ""
    names = names.union(*(_names_in_file(os.path.join(folder, f"{name}.py")) for name in names))
    return {name for name in names if not os.path.exists(os.path.join(folder, f"{name}.py"))}


def _names_in_file(path: str) -> set[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return _names_imported(file.read())
    return set()


def _names_imported(text: str) -> set[str]:
    statements = re.findall(r"\b(?:from|import) ([\w ,.]+)", text)
    return set(" ".join(statements).replace(",", " ").replace(".", " ").split())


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
