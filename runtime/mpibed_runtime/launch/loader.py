"""Decides how to start a compiled program.

The daemon has the runtime imported, so a fork of it that loads the program as a library starts far sooner
than a new process, which has to start an interpreter. A program is loaded only if it cannot tell.
"""

from __future__ import annotations

import mmap
import os
import struct
import sys
from collections.abc import Mapping
from typing import NamedTuple

from .elf import MAGIC, Elf
from .interpreter import starts_alike
from .processes import installed
from .streams import OUTPUT_VARIABLE

LIBRARY = "libmpi.40.dylib" if sys.platform == "darwin" else "libmpi.so.40"

# Another library may need to come first, as a sanitizer's does, or may look for the program's symbols.
_PLAIN_LIBRARIES = {"libmpi", "libc", "libm", "libmvec", "libdl", "librt", "libpthread", "libgcc_s"}
_PLAIN_LIBRARIES |= {"libstdc++", "libgfortran", "libquadmath", "libgomp"}
_OTHER_MPIS = (
    *("libmpi.", "libmpich", "libmpifort.", "libmpicxx.", "liboshmem."),
    *(f"libmpi_{each}" for each in ("mpifh.", "usempi", "cxx.", "abi.", "cray", "gnu", "ibm")),
)
_OWN_NAMES = (b"/proc/self/exe", b"/proc/self/cmdline")
# A plug-in looks for symbols in the process's executable, and gprof starts before `main`.
_NEED_AN_EXECUTABLE = {"dlopen", "__monstartup"}
_NEW_AND_DELETE = ("_Znw", "_Zna", "_Zdl", "_Zda")  # the operators of C++
_MOST_BYTES = 16 << 20  # each rank holds a copy


class CompiledProgram(NamedTuple):
    path: str
    argv: list[str]
    image: bytearray  # the file, changed so that it can be loaded
    functions: list[str]  # of MPI, that it calls


class Binary(NamedTuple):
    """How to start an executable."""

    loadable: CompiledProgram | None = None
    environment: Mapping[str, str] = {}  # to add, if it is executed
    other_mpi: str = ""  # a library of another MPI that it needs


def installed_library() -> str:
    return os.path.realpath(os.path.join(os.path.dirname(installed("mpirun")), os.pardir, "lib", LIBRARY))


def examine(path: str, argv: list[str], environ: Mapping[str, str]) -> Binary:
    try:
        with open(path, "rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                return Binary()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _examine(data, path, argv, environ)
    except (OSError, struct.error, IndexError, ValueError):  # executing it will tell what is wrong
        return Binary()


def _examine(data: mmap.mmap, path: str, argv: list[str], environ: Mapping[str, str]) -> Binary:
    elf = Elf(data)
    needed = elf.needed
    if other := next((each for each in needed if each != LIBRARY and each.startswith(_OTHER_MPIS)), ""):
        return Binary(other_mpi=other)
    if LIBRARY not in needed:
        return Binary()
    if not os.path.exists(installed_library()):
        _build_library()
    is_plain = len(data) <= _MOST_BYTES and all(data.find(name) < 0 for name in _OWN_NAMES)
    is_plain &= not (OUTPUT_VARIABLE in environ and _can_embed_python())
    imported = elf.symbols(defined=False)
    image = elf.as_library() if is_plain and starts_alike(environ) and _can_be_loaded(elf, imported) else None
    functions = [each for each in imported if each.lower().startswith(("mpi_", "pmpi_"))]
    loadable = CompiledProgram(path, argv, image, functions) if image else None
    return Binary(loadable, _choose_our_library(elf, environ))


def _can_embed_python() -> bool:
    """With `--keep` a program is executed if it can be, so that its core file is its own and not Python's."""
    import sysconfig

    library = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    folders = (os.path.join(sys.base_prefix, "lib"), sysconfig.get_config_var("LIBDIR"))
    return any(os.path.exists(os.path.join(folder, library)) for folder in folders)


def _build_library() -> None:
    """The program came ready-made, so no wrapper has built libmpi yet. Any use of a wrapper does that."""
    import subprocess

    subprocess.run([installed("mpicc"), "--showme"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _choose_our_library(elf: Elf, environ: Mapping[str, str]) -> dict[str, str]:
    """Give the variables with which the system's loader takes our libmpi, even if it knows of another."""
    library = installed_library()
    folder = os.path.dirname(library)
    # An RPATH comes before LD_LIBRARY_PATH. Preloading is the last resort, since a sanitizer refuses it.
    if any(each != folder and _may_hold_libmpi(each) for each in elf.rpath):
        return {"LD_PRELOAD": f"{environ.get('LD_PRELOAD', '')} {library}".strip()}
    return {"LD_LIBRARY_PATH": ":".join(filter(None, [folder, environ.get("LD_LIBRARY_PATH")]))}


def _may_hold_libmpi(folder: str) -> bool:
    return "$" in folder or os.path.exists(os.path.join(folder, LIBRARY))


def _can_be_loaded(elf: Elf, imported: list[str]) -> bool:
    import ctypes

    libraries = {each.partition(".so")[0] for each in elf.needed if not each.startswith("ld-")}
    exported, loaded = set(elf.symbols(defined=True)), ctypes.CDLL(None)
    # A function of the program's, such as its own malloc, could not replace one that is loaded already.
    replaces = any(hasattr(loaded, name) for name in exported - {"main"} if not name.startswith("_"))
    replaces |= any(name.startswith(_NEW_AND_DELETE) for name in exported)
    must_be_first = elf.assumes_it_is_first or _NEED_AN_EXECUTABLE.intersection(imported)
    return "main" in exported and libraries <= _PLAIN_LIBRARIES and not (replaces or must_be_first)
