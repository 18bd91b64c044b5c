"""Names the MCA variables that a job was given and that the runtime does not model."""

import os

from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.parameter import declared
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.rank.machine import this_machine
from mpibed_runtime.series import series_of


def warn_of_unmodelled(names: list[str], environment: dict[str, str]) -> None:
    """Warn of the names that no module declares. `environment` adds to this process's, to find plug-ins."""
    if declared.keys() >= set(names):
        return
    from mpibed_runtime.rank.catalogue import load_everything

    console = Console(this_machine()[0].name)
    load_everything(Variables({**os.environ, **environment}, series_of(os.environ), console))
    if unknown := sorted(set(names) - declared.keys()):
        console.show_help(
            "variable-not-modelled",
            "These MCA variables are set, but are not modelled by the Python runtime.\n"
            "The job goes on, and they have no effect. `ompi_info -a` lists those that do.\n\n"
            + "\n".join(f"  {name}" for name in unknown),
        )
