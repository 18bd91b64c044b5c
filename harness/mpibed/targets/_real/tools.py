"""An installation's programs, and what steers its compiler wrappers."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Environment
from mpibed.support.families import FamilyName

# Only these go on PATH: a prefix such as /usr also holds `ssh`, `python`, and perhaps another MPI.
_OF_BOTH = r"mpi(run|exec|cc|CC|cxx|c\+\+|f77|f90|fort) | uc[xc]_.* | fi_.* | ibv_.* | hwloc-.* | lstopo.*"
_OF_OPEN_MPI = r"""mpi(javac(\.pl)?|sync(_.*)?) | ompi[-_r].* | orte.* | opal.*
    | (osh|shmem)(run|cc|CC|cxx|c\+\+|fort) | oshmem_info | (aggregate_profile|profile2mat)(\.pl)?
    | prte.* | prun | pterm | pmix.* | palloc | pattrs | pctrl | pevent | plookup | pps | pquery"""
_OF_MPICH = r"mpiexec\.(hydra|gforker) | hydra_.* | mpichversion | mpivars | mpi(cc|cxx)_abi | parkill"
_TOOLS = {
    family: re.compile(f"{_OF_BOTH} | {own}", re.VERBOSE)
    for family, own in (("openmpi", _OF_OPEN_MPI), ("mpich", _OF_MPICH))
}

HOST_COMPILERS = {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}


def tool_names(files: Iterable[str], family: FamilyName) -> dict[str, str]:
    """Pick the programs of an MPI and of its parts. Return them by the names that a script calls them."""
    tools = {}
    for name in sorted(files):
        # Where Debian has several MPIs, the plain name is whichever the administrator chose.
        plain = name.removesuffix(f".{family}")
        if _TOOLS[family].fullmatch(plain):
            tools[name] = tools[plain] = name
    return tools


def tools_in(directory: Path, family: FamilyName) -> dict[str, Path]:
    return {name: directory / file for name, file in tool_names(os.listdir(directory), family).items()}


def wrapper_variables(settings: Mapping[str, str]) -> Environment:
    """Give settings such as CC to Open MPI's wrappers, for both MPI and OpenSHMEM."""
    return {f"{project}_{name}": value for project in ("OMPI", "OSHMEM") for name, value in settings.items()}


def relocated_flags(prefix: PurePosixPath) -> dict[str, str]:
    """Return flags for Open MPI's wrappers, whose own may name the prefix that was compiled in."""
    return {
        "CFLAGS": "-pthread",
        "CXXFLAGS": "-pthread",
        "FCFLAGS": f"-pthread -I{prefix}/include -I{prefix}/lib",
        "CPPFLAGS": f"-I{prefix}/include",
        "LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -Wl,--allow-shlib-undefined",
    }


def relocated_scripts(programs: Mapping[str, Path], old: Path, new: PurePosixPath) -> dict[str, bytes]:
    """Rewrite those of the programs that are scripts with the prefix in them, as MPICH's wrappers are."""
    texts = {name: script_text(path) for name, path in programs.items()}
    return {name: text.replace(bytes(old), bytes(new)) for name, text in texts.items() if bytes(old) in text}


def script_text(program: Path) -> bytes:
    """Return a program's text, or nothing if it is no script."""
    if not program.is_file():
        return b""
    with program.open("rb") as file:
        return b"#!" + file.read() if file.read(2) == b"#!" else b""
