"""5.0 renamed the component plm/rsh to plm/ssh, and nothing translated the names of its variables.

A plm_rsh_* variable was accepted and never read. Fixed by PRRTE commit 70d78ef3e5.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.agent import parameter_in_force
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables


def new_name_only(parameters: dict[str, Parameter[str]], variables: Variables) -> Parameter[str]:
    return parameters["ssh"]


DEFECT = Defect(
    summary="The plm_rsh variables of 4.1 are not translated to plm_ssh, so they have no effect",
    issue="https://github.com/openpmix/prrte/pull/1850",
    affected=(">=5.0.0,<5.0.2",),
    replaces=parameter_in_force,
    by=new_name_only,
)
