"""What the preloaded probe lets the harness see of a real Open MPI's jobs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from mpibed.backends.base import Nodes
from mpibed.evidence import Evidence
from mpibed.targets.base import KILLED_LAUNCHER, Deployment
from mpibed.targets.openmpi.facts import read_trace
from mpibed.targets.openmpi.records import read_deaths, read_ranks, read_starts

# Arguments are pairs of rank and process id. Each stack is printed whole, as soon as it is complete.
_STACKS = """
unset LD_PRELOAD DEBUGINFOD_URLS
command -v gdb >/dev/null || { echo "No stacks of the ranks on $(hostname): gdb is not installed."; exit; }
while [ $# -gt 0 ]; do
    [ -d "/proc/$2" ] && printf 'Rank %s on %s:\\n%s\\n' "$1" "$(hostname)" \\
        "$(gdb -nx -batch -p "$2" -ex 'backtrace 24' 2>&1 | grep -E '^#|^ptrace')" &
    shift 2
done
wait
"""
_STACKS_PER_NODE = 4

_TIME_LIMIT = "The user-provided time limit for job execution has been reached"
_MISSING_COMPILER = re.compile(r"unable to find the specified compiler\s+(gcc|g\+\+|gfortran) in your PATH")


class ProbedDeployment(Deployment):
    def __init__(self, nodes: Nodes, version: Version) -> None:
        self._nodes = nodes
        self._version = version

    def hang_commands(self) -> Mapping[str, Sequence[str]]:
        ranks = read_ranks(self._nodes.get(self._nodes.trace))
        commands: dict[str, list[str]] = {}
        for host in {node.name for node in self._nodes.cluster.nodes} & {rank.host for rank in ranks}:
            here = [rank for rank in ranks if rank.host == host][-_STACKS_PER_NODE:]
            pairs = [str(number) for rank in here for number in (rank.rank, rank.pids[-1])]
            commands[host] = ["sh", "-c", _STACKS, "sh", *pairs]
        return commands

    def collect(self, evidence: Evidence) -> Evidence:
        trace = self._nodes.get(self._nodes.trace)
        found = read_trace(trace, self._nodes.cluster, self._version)
        killed = self._nodes.killed() | {
            process for process, signal in read_deaths(trace).items() if signal == "SIGKILL"
        }
        # 5.0's mpirun ends its messages with a NUL byte, and at times writes one before a rank's line.
        stdout, stderr = (text.replace("\0", "") for text in (evidence.stdout, evidence.stderr))
        faults = [KILLED_LAUNCHER] if killed & read_starts(trace, "launcher").keys() else []
        if missing := _MISSING_COMPILER.search(stdout + stderr):
            faults.append(f"the nodes have no {missing[1]}. Install it on the host, or in the base image")
        hang = evidence.hang or _TIME_LIMIT in stdout + stderr
        return replace(
            evidence,
            exit=None if hang else evidence.exit,
            hang=hang,
            stdout=stdout,
            stderr=stderr,
            job=found.job,
            signals=found.signals,
            unseen=found.unseen,
            faults=tuple(faults),
            killed_daemons=frozenset(host for host, _ in killed & read_starts(trace, "daemon").keys()),
        )
