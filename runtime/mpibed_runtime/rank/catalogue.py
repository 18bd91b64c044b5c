"""Imports every framework and component, so that all MCA variables are declared."""

import importlib
import pkgutil

from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.variables import Variables

_PACKAGES = ("launch", "pmix", "core", "smsc", "btl", "mtl", "pml", "coll", "osc", "mpi")


def load_everything(variables: Variables) -> list[HelpError]:
    """Declare the variables of the built-in modules and of the plug-ins, and say which do not load.

    This is too slow for a usual start-up.
    """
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
