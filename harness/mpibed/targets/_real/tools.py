"""An installation's programs, and the variables that steer its compiler wrappers."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Environment

# Only these go on PATH: a prefix such as /usr also holds `ssh`, `python`, and perhaps another MPI.
_TOOL = re.compile(
    r"""mpi(run|exec|cc|CC|cxx|c\+\+|f77|f90|fort|javac(\.pl)?|sync(_.*)?) | ompi[-_r].* | orte.* | opal.*
    | (osh|shmem)(run|cc|CC|cxx|c\+\+|fort) | oshmem_info | (aggregate_profile|profile2mat)(\.pl)?
    | prte.* | prun | pterm | pmix.* | palloc | pattrs | pctrl | pevent | plookup | pps | pquery
    | uc[xc]_.* | fi_.* | hwloc-.* | lstopo.*""",
    re.VERBOSE,
)
# Where Debian has several MPIs, the plain name is whichever the administrator chose.
_DEBIAN_SUFFIX = ".openmpi"

HOST_COMPILERS = {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}


def tools_in(directory: Path) -> dict[str, Path]:
    """Return the programs of Open MPI and of its parts, by the names that a script calls them."""
    tools = {}
    for name in sorted(os.listdir(directory)):
        plain = name.removesuffix(_DEBIAN_SUFFIX)
        if _TOOL.fullmatch(plain):
            tools[name] = tools[plain] = directory / name
    return tools


def wrapper_variables(settings: Mapping[str, str]) -> Environment:
    """Give settings such as CC to the wrappers of both MPI and OpenSHMEM."""
    return {f"{project}_{name}": value for project in ("OMPI", "OSHMEM") for name, value in settings.items()}


def relocated_flags(prefix: PurePosixPath) -> dict[str, str]:
    """Return flags in place of the wrappers' own, which may name the prefix that was compiled in."""
    return {
        "CFLAGS": "-pthread",
        "CXXFLAGS": "-pthread",
        "FCFLAGS": f"-pthread -I{prefix}/include -I{prefix}/lib",
        "CPPFLAGS": f"-I{prefix}/include",
        "LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -Wl,--allow-shlib-undefined",
    }
