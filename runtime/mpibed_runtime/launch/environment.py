"""What mpirun adds to the environment of its daemons and ranks.

A rank starts from its daemon's environment: mpirun's own on the first node, and a login's on the others.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from mpibed_runtime.mca.files import read_parameter_file
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import TUNE_FILES, Variables, command_line_environment

if TYPE_CHECKING:
    from mpibed_runtime.series import Series

    from .options import Options, Program
    from .rmaps import JobMap

ENV_LIST = Parameter("mca_base_env_list", "", "Variables for the ranks' environment: NAME=VALUE or NAME")
ENV_LIST_DELIMITER = Parameter("mca_base_env_list_delimiter", ";", "What separates the items of that list")

_FORWARDED_PREFIXES = (
    "OMPI_",
    "PRTE_MCA_",
    "PMIX_MCA_",
    "MPIBED_SERIES",
    "MPIBED_RELEASE",
    "MPIBED_DEFECTS",
    "MPIBED_TRACE",
    "MPIBED_SEED",
)


def forwarded(environ: Mapping[str, str]) -> dict[str, str]:
    """Pick what reaches the other nodes without -x."""
    return {name: value for name, value in environ.items() if name.startswith(_FORWARDED_PREFIXES)}


def from_options(options: Options) -> dict[str, str]:
    """Give the environment that carries the command line's MCA variables to the ranks."""
    tune = {TUNE_FILES.name: ",".join(map(os.path.abspath, options.tune))} if options.tune else {}
    return (
        command_line_environment({**tune, **options.mca})
        | command_line_environment(options.launcher_mca, "PRTE_MCA_")
        | command_line_environment(options.pmix_mca, "PMIX_MCA_")
    )


def for_launcher(options: Options, series: Series) -> dict[str, str]:
    """Return the environment from which mpirun reads its own variables.

    The options are repeated under the strongest prefix, so that --mca beats even a PRTE_MCA_ variable.
    """
    given = {**options.mca, **options.launcher_mca}
    strongest = series.launch.variable_prefixes[-1]
    return {**os.environ, **from_options(options), **command_line_environment(given, strongest)}


def for_programs(options: Options, variables: Variables, job: JobMap) -> list[dict[str, str]]:
    """Return what to add to each program's environment."""
    shared = _describe_job(options, variables.series, job) | exports(options, variables)
    environments = []
    for index, program in enumerate(options.programs):
        added = shared | _describe_program(program)
        if index > 0:  # the first program's -x options hold for all programs, and are in `shared`
            added |= _resolve(program.exports, variables)
        environments.append(added | _resolve(program.own_exports, variables))
    return environments


def exports(options: Options, variables: Variables) -> dict[str, str]:
    """Return the variables for every rank. Weakest first: mca_base_env_list, --tune, -x, --mca."""
    listed = variables.get(ENV_LIST)
    uses_dash_x = any(program.exports for program in options.programs)
    if listed and uses_dash_x and not variables.series.launch.mixes_exports:
        raise HelpError(
            "conflict-env-set",
            'Variables were exported with both the "-x" method and mca_base_env_list.\n'
            "This series does not support mixing these two methods. Use one of them.",
        )
    items = listed.split(variables.get(ENV_LIST_DELIMITER) or ";")
    for path in options.tune:
        if os.path.isfile(path):
            items += read_parameter_file(path).exports
    return _resolve((*items, *options.programs[0].exports), variables) | from_options(options)


def for_rank(rank: int, local_rank: int, local_size: int, others: int, series: Series) -> dict[str, str]:
    """`others` is how many ranks of earlier jobs are running on the node."""
    aliases = {"OMPI_WORLD_LOCAL_SIZE": str(local_size)} if series.launch.has_world_aliases else {}
    return aliases | {
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_LOCAL_RANK": str(local_rank),
        "OMPI_COMM_WORLD_NODE_RANK": str(others + local_rank),
        "OMPI_COMM_WORLD_LOCAL_SIZE": str(local_size),
    }


def for_binding(cpus: list[int]) -> dict[str, str]:
    """Tell a bound rank its CPUs, as the testbed does under a real release. Nothing is really pinned."""
    return {"MPIBED_BOUND": ",".join(map(str, cpus))} if cpus else {}


def _describe_job(options: Options, series: Series, job: JobMap) -> dict[str, str]:
    size = str(len(job.placements))
    aliases = {"OMPI_WORLD_SIZE": size} if series.launch.has_world_aliases else {}
    return aliases | {
        "OMPI_COMM_WORLD_SIZE": size,
        "OMPI_UNIVERSE_SIZE": str(job.slots),
        "OMPI_NUM_APP_CTX": str(len(options.programs)),
    }


def _describe_program(program: Program) -> dict[str, str]:
    return {"OMPI_COMMAND": os.path.basename(program.argv[0]), "OMPI_ARGV": " ".join(program.argv[1:])}


def _resolve(items: tuple[str, ...], variables: Variables) -> dict[str, str]:
    """Read items of the forms NAME=VALUE, NAME and PREFIX*."""
    values = {}
    for item in filter(None, items):
        name, equals, value = item.partition("=")
        if not name:
            raise HelpError("bad-export", f"The variable to export has no name: ={value}. Write NAME=VALUE.")
        if equals:
            values[name] = value
        elif name.endswith("*"):
            values |= {each: os.environ[each] for each in os.environ if each.startswith(name[:-1])}
        elif name in os.environ:
            values[name] = os.environ[name]
        else:
            variables.console.show_help(
                f"env-not-found {name}", f"Warning: could not find the environment variable {name} to export."
            )
    return values
