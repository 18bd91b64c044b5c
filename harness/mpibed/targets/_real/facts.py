"""Turns the probe's records into the same facts that the runtime gives."""

import re
from pathlib import Path

from packaging.version import Version

from mpibed.cluster import Cluster
from mpibed.results.evidence import Findings
from mpibed.support.errors import TestbedError
from mpibed.support.families import TITLES, FamilyName
from mpibed.support.text import one_line
from mpibed.targets._real.fabrics import nics_by_domain
from mpibed.targets._real.records import RankLog, read_deaths, read_ranks, read_starts
from mpibed.targets._real.selections import Selections
from mpibed.targets._real.versions import release_of_library
from mpibed_runtime.public import Job
from mpibed_runtime.topology import TopologyError, load

_SETTING = re.compile(r"(\w+)=(.*) \((environment|command line|file)\b.*\)")
# The launcher talks to its ranks through MCA variables too. These are left out, as the user did not set them.
_LAUNCHERS_OWN = ("orte_", "ess", "pmix", "shmem_RUNTIME_", "mpi_oversubscribe")
# The facts that tell of Open MPI's components.
_OF_OPEN_MPI = ("pml", "mtl", "smsc", "nic", "btl", "comms", "windows")


def read_trace(trace: Path, cluster: Cluster, release: Version, family: FamilyName = "openmpi") -> Findings:
    """Read a trace directory. Raise `TestbedError` if a rank ran with another library than `release`."""
    logs = read_ranks(trace)
    if not logs:
        return Findings()
    for log in logs:
        _verify_library(log, release, family)
    deaths = read_deaths(trace)
    died = [(log, deaths[log.host, pid]) for log in logs for pid in log.pids if (log.host, pid) in deaths]
    signals = frozenset(name for _, name in died)
    if any(started > logs[-1].started for started in read_starts(trace, "launcher").values()):
        return Findings(job=Job(), signals=signals)  # the last mpirun started no rank
    jobs_in_order = list(dict.fromkeys(log.job for log in logs))
    last = jobs_in_order[-1]

    job = Job(signals={log.rank: name for log, name in died if log.job == last})
    unseen = set() if family == "openmpi" else set(_OF_OPEN_MPI)
    nics = {node.name: nics_by_domain(node) for node in cluster.nodes}
    for log in sorted((log for log in logs if log.job == last), key=lambda log: log.rank):
        selections = Selections(log.records, release, nics.get(log.host, {}))
        facts = job.ranks[log.rank] = {"rank": log.rank, "host": log.host, **selections.facts}
        job.decisions[log.rank] = selections.decisions
        job.variables |= _variables(log)
        unseen |= selections.unseen
        if cpus := _cpus(log, cluster):
            facts["cpus"] = cpus
        else:
            unseen.add("cpus")
    return Findings(job=job, signals=signals, unseen=frozenset(unseen))


def _verify_library(log: RankLog, release: Version, family: FamilyName) -> None:
    for record in log.records:
        if record.kind == "library" and release_of_library(record.text, family) != release:
            loaded = one_line(record.text.split(",")[0])
            raise TestbedError(
                f"rank {log.rank} on {log.host} loaded '{loaded}', not {TITLES[family]} "
                f"{release}. Build the program in the case's script, with the target's mpicc"
            )


def _variables(log: RankLog) -> dict[str, tuple[str, str]]:
    settings = (_SETTING.fullmatch(record.text) for record in log.records if record.kind == "variable")
    return {
        setting[1]: (setting[2], setting[3])
        for setting in settings
        if setting and not setting[1].startswith(_LAUNCHERS_OWN)
    }


def _cpus(log: RankLog, cluster: Cluster) -> list[int] | None:
    """Return the CPUs that a rank may use: those of its binding, or else all that it was told of."""
    if log.bound:
        return [int(cpu) for cpu in log.bound.split(",")]
    if not log.synthetic:
        return next((sorted(node.topology.cpus) for node in cluster.nodes if node.name == log.host), None)
    try:
        return sorted(load(log.synthetic, Path()).cpus)
    except TopologyError:
        return None
