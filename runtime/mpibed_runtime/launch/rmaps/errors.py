"""The errors of placement that both launchers have. Each keeps the key phrase of Open MPI's message."""

from collections.abc import Iterable

from mpibed_runtime.launch.options import Program
from mpibed_runtime.mca.help import HelpError

# The exit statuses of 5.0's mpirun: PRRTE's error codes, modulo 256.
REFUSED = 213  # PRTE_ERR_SILENT, after a help message
BAD_PARAMETER = 251
OUT_OF_RESOURCE = 254
MAP_FAILED = 77  # the job's state, where no error code was set
BAD_DIRECTIVE = 255
NO_RANKFILE = 229
RESOURCE_BUSY = 252


def not_enough_slots(program: Program, ranks: int, status: int = 1) -> HelpError:
    text = (
        f"There are not enough slots available in the system for {ranks} rank(s) of {program.argv[0]}.\n\n"
        "A host has the slots that follow its name (--host n1:4, or slots=4 in a hostfile).\n"
        "Without a number it has one under --host, and otherwise one for each core.\n"
        "Ask for fewer ranks, give more slots, or add --oversubscribe."
    )
    return HelpError("alloc-error", text, status)


def no_nodes(program: Program, status: int) -> HelpError:
    text = f"All nodes which are allocated for this job are already filled: none for {program.argv[0]}."
    return HelpError("all-available-resources-used", text, status)


def unrecognized(kind: str, text: str, choices: Iterable[str], status: int) -> HelpError:
    message = f"The specified {kind} is not recognized:\n\n  Given: {text}\n  Valid: {', '.join(choices)}"
    return HelpError("unrecognized-policy", message, status)


def conflict(first: str, second: str, status: int) -> HelpError:
    text = f"Conflicting directives for placement were given: {first} and {second}. Remove one of them."
    return HelpError("redefining-policy", text, status)


def too_many_for_pattern(program: Program, ranks: int, fit: int, status: int) -> HelpError:
    text = (
        f"Your job has requested more processes than the ppr for this topology can hold: {program.argv[0]}\n"
        f"has {ranks} ranks, and the pattern places {fit}. Lower -n, or widen the pattern."
    )
    return HelpError("ppr-too-many-procs", text, status)


def mapped_too_low(cpus_per_rank: int, level: str, status: int) -> HelpError:
    text = (
        f"Each rank asks for {cpus_per_rank} CPUs, but is mapped to a {level}, which has fewer.\n"
        "Map by a larger object, or by slot."
    )
    return HelpError("mapping-too-low", text, status)


def no_cpus(node: str, status: int) -> HelpError:
    text = f"There are no available cpus left to bind to on {node}. Ask for fewer, or use --bind-to none."
    return HelpError("no-available-cpus", text, status)


def no_objects(level: str, node: str, status: int) -> HelpError:
    return HelpError("no-objects", f"The topology of {node} has no {level}. Choose another level.", status)


def overloaded(level: str, status: int) -> HelpError:
    text = (
        f"Binding to {level} would put more processes than cpus on a resource.\n"
        "Use fewer ranks, --bind-to none, or the binding qualifier overload-allowed."
    )
    return HelpError("binding-overload", text, status)


def rankfile_host(host: str, status: int) -> HelpError:
    text = f"The rankfile names the host {host}, which is not allocated to the job or has no free slot."
    return HelpError("bad-host", text, status)
