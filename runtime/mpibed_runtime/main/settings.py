"""Records the MCA variables that a job was given, and names those that the runtime does not model."""

from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.trace import Trace


def review_settings(variables: Variables, trace: Trace) -> None:
    variables.record(trace)
    if not variables.undeclared():
        return
    from .catalogue import load_everything

    load_everything(variables)
    if names := sorted(variables.undeclared()):
        variables.console.show_help(
            "variable-not-modelled",
            "These MCA variables are set, but are not modelled by the Python runtime.\n"
            "The job goes on, and they have no effect. `ompi_info -a` lists those that do.\n\n"
            + "\n".join(f"  {name}" for name in names),
        )
