"""What mpirun and MPI_Init make of Slurm's variables: the allocation, and a task that has no PMIx server.

The rules are those of ras/slurm, plm/slurm and ompi_rte.c, and the statuses were measured on 4.1.6 and 5.0.8.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step
from mpibed_runtime.series.launch import LaunchProfile

from .environment import forwarded
from .options import NotModelledError, Program
from .rmaps import Host
from .rmaps.allocation import MAX_HOSTS

_ENTRY = re.compile(r"(?:[^,\[]|\[[^]]*\])+")  # of a list such as "a,b[1-3,7]"
_BRACKETS = re.compile(r"([^\[]*)\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\](.*)")
_COUNT = re.compile(r"(\d+)(?:\(x(\d{1,4})\))?")
_OF_THIS_NODE = ("MPIBED_", "HWLOC_XMLFILE", "HOSTNAME", "TMPDIR", "SLURMD_NODENAME", "SLURM_NODEID")


def propagated(environ: Mapping[str, str]) -> dict[str, str]:
    """Pick what srun would give a daemon on another node, which is far more than ssh does."""
    common = {name: value for name, value in environ.items() if not name.startswith(_OF_THIS_NODE)}
    return common | forwarded(environ)


def allocated_slots(environ: Mapping[str, str]) -> dict[str, int]:
    """Return the allocation's nodes, each with a slot for every task."""
    for name in ("SLURM_NODELIST", "SLURM_TASKS_PER_NODE"):
        if name not in environ:
            text = f"SLURM_JOBID is set, but {name} is not, so the Slurm allocation cannot be read."
            raise HelpError("slurm-env-var-not-found", text)
    nodes = [name for entry in _ENTRY.findall(environ["SLURM_NODELIST"]) for name in _expanded(entry)]
    counts = [_COUNT.fullmatch(each) for each in environ["SLURM_TASKS_PER_NODE"].split(",")]
    slots = [int(count[1]) for count in counts if count for _ in range(int(count[2] or 1))]
    if not all(counts) or not 0 < len(nodes) <= len(slots):
        raise HelpError(
            "slurm-env-var-bad-value",
            "Slurm's variables do not give a number of tasks for each node:\n\n"
            f"  SLURM_NODELIST:       {environ['SLURM_NODELIST']}\n"
            f"  SLURM_TASKS_PER_NODE: {environ['SLURM_TASKS_PER_NODE']}",
        )
    return dict(zip(nodes, slots, strict=False))


def _expanded(entry: str) -> Iterator[str]:
    if not (match := _BRACKETS.fullmatch(entry)):
        yield entry
        return
    stem, ranges, rest = match.groups()
    for each in ranges.split(","):
        first, _, last = each.partition("-")
        for number in range(int(first), int(last or first) + 1)[: MAX_HOSTS + 1]:
            yield from (f"{stem}{number:0{len(first)}}{end}" for end in _expanded(rest))


def allocated_hosts(
    named: Sequence[Host], programs: Sequence[Program], local: str, profile: LaunchProfile
) -> list[Host]:
    """Return the allocation's hosts. Those that the command has `named` can only have their slots lowered."""
    hosts = {
        name: Host(name, slots, 0, name == local, frozenset([name]))
        for name, slots in allocated_slots(os.environ).items()
    }
    by_option = any(program.hosts for program in programs)
    for host in named:
        allocated = hosts.get(host.name) or hosts.get(host.name.partition(".")[0])
        if allocated is None:
            is_default = host.is_local and host.slots is None
            if not is_default:
                _refuse_outsider(host.name, by_option, profile)
            continue
        assert allocated.slots is not None
        slots = usable_slots(allocated.slots, host.slots, by_option)
        hosts[allocated.name] = allocated._replace(slots=slots, names=allocated.names | host.names)
    return sorted(hosts.values(), key=lambda host: not host.is_local)


@step
def usable_slots(allocated: int, asked: int | None, by_option: bool) -> int:
    """Return a node's slots, when --host or else a hostfile asks for so many."""
    if by_option and (asked or 0) > allocated:
        raise NotModelledError("--host with more slots than Slurm has allocated")
    return allocated if asked is None else min(asked, allocated)


def _refuse_outsider(name: str, by_option: bool, profile: LaunchProfile) -> None:
    if status := profile.unallocated_host_status if by_option else profile.unallocated_hostfile_status:
        text = f"The host {name} was requested, but is not in the allocation, {os.environ['SLURM_NODELIST']}."
        raise HelpError("not-in-allocation", text, status)


def check_lone_task(environ: Mapping[str, str], profile: LaunchProfile) -> str | None:
    """Return any warning for a process that has no PMIx server, and that srun has started."""
    if not profile.has_singleton_tasks:
        raise HelpError(
            "slurm-error",
            'The application appears to have been direct launched using "srun",\n'
            "but there is no PMIx server, and this series cannot run without one. Use `srun --mpi=pmix`.",
        )
    tasks = environ.get("SLURM_STEP_NUM_TASKS", "1")
    if tasks != "1" and environ.get("SLURM_PROCID") == "0" and is_meant_as_job(environ):
        return (
            f"No PMIx server was reachable, so {tasks} singletons will be started. Use `srun --mpi=pmix`.\n"
        )
    return None


@step
def is_meant_as_job(environ: Mapping[str, str]) -> bool:
    """Say whether a process with no PMIx server was probably meant to be a rank."""
    return "PMI_FD" in environ or "SLURM_STEP_ID" in environ
