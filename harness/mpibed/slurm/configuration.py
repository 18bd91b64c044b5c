"""Slurm's configuration for a cluster: one partition, no accounting, and every daemon as the nodes' user."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from mpibed.backends.base import Environment
from mpibed.cluster import Cluster, Node

_FIRST_WITH_NO_CGROUPS = (24, 5)
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# The nodes reach nobody else, so messages need no authentication. Memory is not handed out, and its amount
# is only there for any --mem to fit. The rest makes jobs start at once, and refuses those that never could.
_SLURM_CONF = """\
ClusterName=mpibed
SlurmctldHost={first}({address})
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
CommunicationParameters={families}
PluginDir={top}/software/plugins
StateSaveLocation={top}/state
SlurmctldPidFile={spool}/slurmctld.pid
SlurmdPidFile={spool}/slurmd.pid
SlurmdSpoolDir={spool}
TmpFS={spool}
MailProg={top}/bin/module
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog={top}/task-prolog.sh
JobSubmitPlugins=lua
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerType=sched/backfill
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1,kill_invalid_depend
EnforcePartLimits=ALL
JobRequeue=0
KillWait=2
MessageTimeout=30
MinJobAge=86400
NodeName=DEFAULT RealMemory=16777216 TmpDisk=16777216
{nodes}
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE
"""


def slurm_conf(cluster: Cluster, top: PurePosixPath, spool: PurePosixPath, user: str) -> str:
    versions = {node.address.version for node in cluster.nodes}
    return _SLURM_CONF.format(
        first=cluster.nodes[0].name,
        address=cluster.nodes[0].address,
        families="" if 6 not in versions else "EnableIPv6" if 4 in versions else "EnableIPv6,DisableIPv4",
        nodes="\n".join(map(_node_line, cluster.nodes)),
        top=top,
        spool=spool,
        user=user,
    ).replace("CommunicationParameters=\n", "")


def _node_line(node: Node) -> str:
    topology = node.topology
    cpus, cores = len(topology.cpus), len(topology.cores or topology.pus)
    sockets = len(topology.packages) or 1
    if cpus % cores:  # Slurm cannot describe cores that differ, so each thread counts as one
        cores = cpus
    if cores % sockets:
        sockets = 1
    shape = f"Sockets={sockets} CoresPerSocket={cores // sockets} ThreadsPerCore={cpus // cores}"
    return f"NodeName={node.name} NodeAddr={node.address} CPUs={cpus} {shape}"


def cgroup_conf(release: tuple[int, int]) -> str:
    """Nothing uses control groups. An older Slurm loads a plug-in all the same, and v1 asks for nothing."""
    return f"CgroupPlugin={'disabled' if release >= _FIRST_WITH_NO_CGROUPS else 'cgroup/v1'}\n"


def node_table(cluster: Cluster) -> str:
    """Return the line of Lua that `job_submit.lua` needs before it."""
    entries = ", ".join(f"[{json.dumps(node.name)}] = true" for node in cluster.nodes)
    return f"local nodes = {{ {entries} }}\n"


def prolog_files(logins: Mapping[str, Environment]) -> dict[str, str]:
    """Return what `task-prolog.sh` reads, given each node's environment. It can set no value of two lines."""
    names = sorted({name for each in logins.values() for name in each if _SHELL_NAME.fullmatch(name)})
    values = {name: sorted({each.get(name, "") for each in logins.values()}) for name in names}
    names = [name for name in names if "\n" not in "".join(values[name])]
    calls = [["restore", *names], *(["own", name, *values[name]] for name in names if values[name][1:])]
    files = {"variables": "".join(f"{shlex.join(call)}\n" for call in calls)}
    for node, login in logins.items():
        files[f"logins/{node}"] = "".join(
            f"login_{name}={shlex.quote(login.get(name, ''))}\n" for name in names
        )
    return files
