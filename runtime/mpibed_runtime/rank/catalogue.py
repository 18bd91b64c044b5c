"""Finds every MCA variable that the runtime has, to list them or to warn of those that it lacks.

A variable is declared when its module is imported, so the full list takes importing every module.
"""

import importlib
import os

from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import Console, HelpError
from mpibed_runtime.mca.parameter import declared
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import series_of
from mpibed_runtime.topology.node import this_node

_PACKAGES = ("launch", "pmix", "core", "smsc", "btl", "mtl", "pml", "coll", "osc", "io", "mpi")


def load_everything(variables: Variables) -> list[HelpError]:
    """Import all built-in modules and plug-ins. Return an error for each plug-in that does not load.

    This is too slow for a usual start-up, and even pkgutil is imported only here.
    """
    import pkgutil

    for name in _PACKAGES:
        package = importlib.import_module(f"mpibed_runtime.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    failures = []
    for framework in frameworks.values():
        for component in framework.available(variables):
            try:
                framework.load(component, variables)
            except HelpError as error:
                failures.append(error)
    return failures


def warn_of_unmodelled(names: list[str], environment: dict[str, str]) -> None:
    """Warn of the MCA variables that no module declares.

    `environment` is what the ranks get besides this process's own. It may say where plug-ins are.
    """
    if declared.keys() >= set(names):
        return
    console = Console(this_node(os.environ).name)
    load_everything(Variables({**os.environ, **environment}, series_of(os.environ), console))
    if unknown := sorted(set(names) - declared.keys()):
        console.show_help(
            "variable-not-modelled",
            "These MCA variables are set, but are not modelled by the Python runtime.\n"
            "The job goes on, and they have no effect. `ompi_info -a` lists those that do.\n\n"
            + "\n".join(f"  {name}" for name in unknown),
        )
