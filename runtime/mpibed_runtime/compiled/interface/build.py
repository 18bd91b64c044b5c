"""Builds `include/` and `lib/` with this machine's compilers, for this Python."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import mpibed_runtime
from mpibed_runtime.compiled.interface import TEMPLATES, c, fortran
from mpibed_runtime.launch.loader import LIBRARY
from mpibed_runtime.mca.help import HelpError

_MAC = sys.platform == "darwin"


def build(prefix: Path) -> None:
    """Without gfortran there are no Fortran modules, and `mpifort` says that it lacks the compiler."""
    include, lib = prefix / "include", prefix / "lib"
    include.mkdir(parents=True)
    lib.mkdir()
    (include / "mpi.h").write_text(c.header())
    (include / "mpif.h").write_text(fortran.include_file())
    for header in c.LACKING_HEADERS:
        shutil.copyfile(TEMPLATES / header, include / header)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "stubs.c").write_text(c.stubs())
        Path(scratch, "python.h").write_text(_python_settings())
        Path(scratch, "modules.f90").write_text(fortran.modules())
        name = f"-Wl,-install_name,@rpath/{LIBRARY}" if _MAC else f"-Wl,-soname,{LIBRARY}"
        link = ["-shared", "-fPIC", "-pthread", name, "-o", lib / LIBRARY]
        commands = [["gcc", "-I", include, "-I.", "stubs.c", TEMPLATES / "doorway.c", *link, "-ldl"]]
        if shutil.which("gfortran"):
            flags = ["-fsyntax-only", "-ffree-line-length-none", "-I", include, "-J", include]
            commands.append(["gfortran", *flags, "modules.f90"])
        _run_together(commands, scratch)
    # The name that the linker looks for. It is a copy, since not every back end can fetch a link from a node.
    shutil.copy(lib / LIBRARY, lib / ("libmpi.dylib" if _MAC else "libmpi.so"))


def _run_together(commands: list[list[object]], directory: str) -> None:
    started = [
        subprocess.Popen(
            list(map(str, each)), cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        for each in commands
    ]
    outputs = [each.communicate()[0].decode(errors="replace") for each in started]
    for command, process, output in zip(commands, started, outputs, strict=True):
        if process.returncode:
            raise HelpError(
                "build-failed", f"{command[0]} could not build the runtime's libmpi:\n{output[-2000:]}"
            )


def _python_settings() -> str:
    """Tell the library how to start this Python, with the runtime and NumPy on its path."""
    numpy = importlib.util.find_spec("numpy")
    packages = [mpibed_runtime.__file__, *([numpy.origin] if numpy and numpy.origin else [])]
    folders = [str(Path(each).parents[1]) for each in packages]
    version = sysconfig.get_config_var("LDVERSION")
    library = f"libpython{version}.dylib" if _MAC else f"libpython{version}.so.1.0"
    # The configured folder is wrong in a Python that was moved after it was built.
    places = [Path(sys.base_prefix, "lib", library), Path(sysconfig.get_config_var("LIBDIR"), library)]
    settings = {
        "PYTHON": sys.executable,
        "LIBPYTHON": str(next(filter(Path.exists, places), library)),
        "FIND_RUNTIME": f"import sys; sys.path += {folders!a}; ",
    }
    return "".join(f'#define {name} "{_escaped(value)}"\n' for name, value in settings.items())


def _escaped(text: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
