"""The names of the programs that come with an MPI or a batch system."""

import re
from collections.abc import Iterable
from pathlib import PurePath

LAUNCHERS = frozenset(
    {"mpirun", "mpiexec", "orterun", "prterun", "prun", "oshrun", "shmemrun", "srun", "mpiexec.hydra"}
    | {f"{name}.{family}" for name in ("mpirun", "mpiexec") for family in ("openmpi", "mpich")}
)
WRAPPER_COMPILERS = frozenset(
    {"mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif90", "mpif77", "mpijavac"}
    | {prefix + end for prefix in ("osh", "shmem") for end in ("cc", "cxx", "c++", "CC", "fort")}
)
# Debian installs each MPI's tools under these endings too.
_SUFFIXED = {
    f"{name}.{family}"
    for name in ("mpirun", "mpiexec", "mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77")
    for family in ("openmpi", "mpich")
}
SLURM_TOOLS = frozenset(
    {
        "sacct",
        "salloc",
        "sattach",
        "sbatch",
        "sbcast",
        "scancel",
        "scontrol",
        "sinfo",
        "squeue",
        "srun",
        "sstat",
    }
)
MPI_TOOLS = frozenset(
    LAUNCHERS
    | WRAPPER_COMPILERS
    | _SUFFIXED
    | {"ompi_info", "oshmem_info", "ompi-clean", "ompi-server", "orted", "orte-info", "orte-clean"}
    | {"orte-server", "prte", "prted", "prte_info", "pterm", "pmix_info", "ucx_info", "fi_info", "ucc_info"}
    | {"ibv_devinfo", "ibv_devices"}
    | {
        "mpichversion",
        "mpivars",
        "hydra_pmi_proxy",
        "hydra_nameserver",
        "mpiicc",
        "mpiicx",
        "mpiifort",
        "mpiifx",
    }
    | SLURM_TOOLS
    | {"qsub", "bsub", "jsrun", "aprun"}
)
COMPILERS = WRAPPER_COMPILERS | {"gcc", "g++", "gfortran", "cc", "c++", "clang", "clang++", "make", "cmake"}

_SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"}


def may_compile(script: str, files: Iterable[PurePath]) -> bool:
    """Guess whether a script builds a program."""
    has_source = any(path.suffix.lower() in _SOURCE_SUFFIXES for path in files)
    return has_source or not COMPILERS.isdisjoint(re.findall(r"[\w+]+", script))
