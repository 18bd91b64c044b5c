"""Copies the programs that mpibed needs out of the node image, for nodes that are made of something else.

Each program runs through the node image's own dynamic loader and libraries. So it needs nothing of the
system around it but /bin/sh, and that system may have any C library.
"""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
import sys

# The agent's own, and what mpibed's scripts call. A node's own programs of these names come first on PATH.
_PROGRAMS = """ip bridge bash gdb env cat ln mkdir find grep head tail sleep timeout hostname readlink sed
    sort test addr2line"""
_UNUSED_MODULES = ("site-packages", "test", "config-*", "ensurepip", "idlelib", "lib2to3", "sitecustomize.py")
# The libraries of `images/preload` ask for these, although no program may.
_FOR_PRELOADING = ("libdl.so.2", "libpthread.so.0")

_WRAPPER = """\
#!/bin/sh
{settings}exec {top}/lib/{loader} --inhibit-cache --library-path {top}/lib {top}/prefix/bin/{name} "$@"
"""


def make(directory: str, seen_as: str) -> None:
    """Fill a directory that nodes will see at `seen_as`. It has `python3`, and the rest in `bin`."""
    programs = {name: path for name in _PROGRAMS.split() if (path := shutil.which(name))}
    programs["python3"] = os.path.realpath(sys.executable)
    for folder in ("bin", "lib", "prefix/bin"):
        os.makedirs(f"{directory}/{folder}")
    _copy_modules(f"{directory}/prefix/lib")
    modules = glob.glob(f"{directory}/prefix/lib/*/lib-dynload/*.so")
    loader = _copy_libraries([*programs.values(), *modules], f"{directory}/lib")
    for name, path in programs.items():
        shutil.copy(path, f"{directory}/prefix/bin/{name}")
        settings = f"PYTHONHOME={seen_as}/prefix " if name == "gdb" else ""
        wrapper = f"{directory}/{name}" if name == "python3" else f"{directory}/bin/{name}"
        with open(wrapper, "w") as file:
            file.write(_WRAPPER.format(settings=settings, top=seen_as, loader=loader, name=name))
        os.chmod(wrapper, 0o755)


def _copy_modules(destination: str) -> None:
    """Copy the standard library of this Python, and of the one inside gdb, which may be another."""
    unused = shutil.ignore_patterns(*_UNUSED_MODULES)
    for modules in (os.path.dirname(os.__file__), *glob.glob("/usr/lib/python3.*")):
        copy = f"{destination}/{os.path.basename(modules)}"
        if not os.path.exists(copy):
            shutil.copytree(modules, copy, ignore=unused, ignore_dangling_symlinks=True)


def _copy_libraries(files: list[str], destination: str) -> str:
    """Copy all that the files load, and return the name of the loader."""
    report = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    libraries = {os.path.basename(path): path for path in re.findall(r"(/\S+) \(0x", report)}
    beside_libc = os.path.dirname(libraries["libc.so.6"])
    libraries |= {name: f"{beside_libc}/{name}" for name in _FOR_PRELOADING}
    for name, path in libraries.items():
        shutil.copy(path, f"{destination}/{name}")
    return next(str(name) for name in libraries if re.match(r"ld(-linux.*|64)\.so", name))
