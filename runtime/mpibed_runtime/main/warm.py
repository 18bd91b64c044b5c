"""Loads into a daemon what each of its forked ranks would otherwise load for itself."""

import gc
import importlib
import os
import re
from contextlib import suppress

from mpibed_runtime.launch.ranks import Command
from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import series_of

_MAX_SOURCES = 16


def warm_up(commands: list[Command]) -> None:
    """Prepare to fork a rank for each command. A lone rank has nobody to share with."""
    if len(commands) > 1:
        load_runtime()
        texts = [_source(command) for command in set(commands)]
        if any("numpy" in _imports(text) for text in texts):
            _load_numpy()
    # Were the collector to visit these objects, each rank would get its own copy of their pages.
    gc.freeze()


def load_runtime() -> None:
    """Import the API and the built-in components. Plug-ins are left to the ranks."""
    importlib.import_module("mpibed_runtime.api.namespace")
    defaults = Variables({}, series_of(os.environ), Console(""))
    for framework in frameworks.values():
        framework.find(defaults)


def _imports(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(re.findall(r"\b(?:from|import)\s[\w ,.]+", text))))


def _source(command: Command) -> str:
    """Gather a program's text, and that of the modules beside it which it imports."""
    assert command.python
    mode, target, arguments, _ = command.python
    text = {"-c": target, "-m": f"import {target} {' '.join(arguments)}"}.get(mode, "")
    # Under -m, the program proper is often an argument, as in `-m mpi4py program.py`.
    scripts = [word for word in arguments if word.endswith(".py")] if mode == "-m" else []
    paths = [os.path.join(command.directory, path) for path in (scripts if mode else [target])]
    folder = os.path.dirname(paths[0]) if paths else command.directory
    text += "".join(map(_text_of, paths[:_MAX_SOURCES]))
    return text + "".join(_text_of(os.path.join(folder, f"{name}.py")) for name in _imports(text))


def _text_of(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return "\n" + file.read()
    return ""


def _load_numpy() -> None:
    # Otherwise OpenBLAS starts threads, and a process with threads cannot fork safely.
    before = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(ImportError):  # the program will meet this itself
        importlib.import_module("numpy")
    if before is None:
        del os.environ["OPENBLAS_NUM_THREADS"]
    else:
        os.environ["OPENBLAS_NUM_THREADS"] = before
