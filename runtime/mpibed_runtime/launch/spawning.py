"""Turns a call of MPI_Comm_spawn into the options of a new job (ompi/dpm/dpm.c).

The job keeps mpirun's MCA variables. Its placement comes from the info keys, not from mpirun's options.
"""

import os
from collections.abc import Mapping, Sequence

from mpibed_runtime.series import Series

from .options import NotModelledError, Options, Program, parse

#: A command with its arguments, how many ranks run it, and its info.
SpawnedProgram = tuple[list[str], int, dict[str, str]]

# The keys that place the whole job, each with the words of mpirun that mean the same.
_PLACEMENT = {
    "map_by": "--map-by {}",
    "rank_by": "--rank-by {}",
    "bind_to": "--bind-to {}",
    "npernode": "--map-by ppr:{}:node",
    "ppr": "--map-by ppr:{}",
}
_FLAGS = {"pernode": "--map-by ppr:1:node", "display_map": "--display-map"}
_PMIX_NAMES = {
    "PMIX_HOST": "host",
    "PMIX_HOSTFILE": "hostfile",
    "PMIX_WDIR": "wdir",
    "PMIX_ENVAR": "env",
    "PMIX_MAPBY": "map_by",
    "PMIX_RANKBY": "rank_by",
    "PMIX_BINDTO": "bind_to",
}
# Keys that Open MPI acts on, and the runtime does not. Any other unknown key is ignored, as in Open MPI.
_NOT_MODELLED = """
    add-host add-hostfile mapper mpi_initial_errhandler ompi_non_mpi ompi_prefix ompi_preload_binary
    ompi_preload_files ompi_stdin_target PMIX_ADD_HOST PMIX_ADD_HOSTFILE PMIX_MAPPER PMIX_PREFIX
    PMIX_PRELOAD_BIN PMIX_PRELOAD_FILES PMIX_STDIN_TGT
"""


def spawn_options(
    first: Options, series: Series, spawned: Sequence[SpawnedProgram], directory: str
) -> Options:
    """`first` is mpirun's own command line, and `directory` is where the caller of the spawn is."""
    exports = first.programs[0].exports if series.launch.spawn_keeps_exports else ()
    programs = []
    words: dict[str, list[str]] = {}
    for argv, ranks, given in spawned:
        info = _read_keys(given, series)
        programs.append(_program(argv, ranks, info, directory)._replace(exports=exports))
        words |= _placement_words(info)
    # The parser wants a program, and gets a placeholder: the real arguments might hold a colon.
    options = parse([*(word for each in words.values() for word in each), "program"], series)
    return options._replace(
        programs=tuple(programs),
        mca=first.mca,
        launcher_mca=first.launcher_mca,
        pmix_mca=first.pmix_mca,
        tune=first.tune,
        stdin="none",
    )


def _read_keys(info: Mapping[str, str], series: Series) -> dict[str, str]:
    for key in _NOT_MODELLED.split():
        if key in info:
            raise NotModelledError(f"the info key {key} of MPI_Comm_spawn")
    names = _PMIX_NAMES if series.launch.spawn_takes_pmix_keys else {}
    return {names.get(key, key): value for key, value in info.items()}


def _program(argv: list[str], ranks: int, info: Mapping[str, str], directory: str) -> Program:
    def path_of(key: str) -> str | None:
        return os.path.join(directory, info[key]) if key in info else None

    return Program(
        tuple(argv),
        ranks or None,
        hosts=(info["host"],) if "host" in info else (),
        hostfile=path_of("hostfile"),
        directory=path_of("wdir") or directory,
        path=path_of("path"),
        own_exports=(*info.get("env", "").split("\n"), info.get("ompi_param", "")),
    )


def _placement_words(info: Mapping[str, str]) -> dict[str, list[str]]:
    """Give mpirun's words for each key of placement."""
    flags = {key: text for key, text in _FLAGS.items() if info.get(key, "").lower() in ("true", "yes", "1")}
    values = {key: text for key, text in _PLACEMENT.items() if key in info}
    return {key: [word.format(info[key]) for word in text.split()] for key, text in (flags | values).items()}
