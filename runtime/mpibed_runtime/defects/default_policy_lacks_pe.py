"""The number of CPUs per rank could be stored only in a job.

The default mapping policy is read before there is a job, so the parser refused PE there. Fixed by PRRTE
commit 1a32b55da8, which gave the defaults a field for it.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.errors import REFUSED
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.launch.rmaps.prrte.directives import read_default_mapping
from mpibed_runtime.mca.help import HelpError


def refuse_cpus_per_rank(inner: Callable[[str], Policy], text: str) -> Policy:
    default = inner(text)
    if default.cpus_per_rank:
        message = f"The modifier PE is not supported as a default value, but the default policy is {text}."
        raise HelpError("unsupported-default-modifier", message, REFUSED)
    return default


DEFECT = Defect(
    summary="The default mapping policy has nowhere to keep PE=n, and refuses it",
    issue="https://github.com/open-mpi/ompi/issues/13586",
    affected=(">=5.0.0,<5.0.10",),
    wraps={read_default_mapping: refuse_cpus_per_rank},
)
