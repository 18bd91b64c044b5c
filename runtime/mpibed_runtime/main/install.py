"""Write the small directory that makes the runtime look like an MPI installation.

`bin/` holds shell scripts that put the runtime and its `mpi4py` on the module path and start
Python. They find their own prefix, so the directory may be copied to another node.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from mpibed_runtime.launch.processes import DAEMON, DVM, PYTHONS, SRUN, TASK
from mpibed_runtime.main.compiler import LANGUAGES

COMPILERS = tuple(name for names, *_ in LANGUAGES.values() for name in names)

# Each command, and the module of this package and the function in it that the command runs.
_COMMANDS = {
    "mpirun": ("mpirun", "main"),
    "mpiexec": ("mpirun", "main"),
    "ompi_info": ("ompi_info", "main"),
    **dict.fromkeys(COMPILERS, ("compiler", "main")),
    "mpibed-build-library": ("compiler", "build_library"),
    "mpibed-show-ranks": ("hangs", "show_ranks"),
    "mpibed-progress": ("hangs", "progress"),
    DAEMON: ("daemon", "main"),
    DVM: ("dvm", "main"),
    SRUN: ("srun", "main"),
    TASK: ("task", "main"),
}

# A file of bin/. It adds the modules to PYTHONPATH only once, however deeply these commands call each other.
_SCRIPT = """\
#!/bin/sh
modules={modules}
case ${{PYTHONPATH-}} in
"$modules" | "$modules":*) ;;
*) PYTHONPATH=$modules${{PYTHONPATH:+:$PYTHONPATH}} ;;
esac
export PYTHONPATH
exec {command} "$@"
"""

# A file of libexec/: the Python script that the file of the same name in bin/ starts.
_ENTRY = """\
import gc
import sys

sys.dont_write_bytecode = False  # compiling the runtime anew would take most of a job's time
gc.disable()  # imports make no garbage; a command that goes on for long turns it on again

from mpibed_runtime.shadowing import leave_out_shadowing_folders

leave_out_shadowing_folders()

from mpibed_runtime.main.{module} import {function}

sys.exit({function}(sys.argv[1:]))
"""


def install(
    prefix: str | os.PathLike[str],
    *,
    python: str | os.PathLike[str],
    search_path: Sequence[str | os.PathLike[str]],
    packages: Sequence[str] = (),
) -> None:
    """Write `bin/` and `libexec/` under a prefix.

    `python` is the nodes' interpreter. `search_path` lists directories on the nodes: first the
    one that holds `mpibed_runtime`, then any that are needed to find NumPy. `packages` go
    before those.
    """
    directories = [os.fspath(directory) for directory in search_path]
    modules = shlex.quote(":".join([f"{directories[0]}/mpibed_runtime/site", *packages, *directories]))
    interpreter = shlex.quote(os.fspath(python))
    for name in PYTHONS:
        _write(Path(prefix, "bin", name), _SCRIPT.format(modules=modules, command=interpreter))
    for name, (module, function) in _COMMANDS.items():
        # The script goes by the name that it was called by: on a Mac, mpicc and mpiCC are one file.
        command = f'{interpreter} "${{0%/*}}/../libexec/${{0##*/}}"'
        _write(Path(prefix, "bin", name), _SCRIPT.format(modules=modules, command=command))
        _write(Path(prefix, "libexec", name), _ENTRY.format(module=module, function=function))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
