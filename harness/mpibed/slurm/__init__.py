"""Real Slurm on the nodes of one attempt, for a cluster with `scheduler: slurm`.

slurmctld runs on the first node and slurmd on each, as the nodes' user, and they end with the nodes' other
processes. Slurm is the same for every target. A target learns that srun is a launcher, and which processes
are its tasks, from the variables that `commands` and `images/slurm/task-prolog.sh` set.

`packages` gets the programs, `configuration` and `commands` write the files, and `batch` reads batch scripts.
"""

import shlex
import signal
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import PurePosixPath

from mpibed.backends.base import Environment, File, Nodes, RunningCommand, Sink, Stream
from mpibed.backends.base.preload import preload_libraries
from mpibed.results.evidence import SCRIPT_NAME
from mpibed.slurm import batch, commands, configuration
from mpibed.slurm.packages import release_of, slurm_directory
from mpibed.support.errors import TestbedError
from mpibed.support.paths import bundled
from mpibed.support.text import notify

_START_SECONDS = 60
_POLL_SECONDS = 0.02
_LOG_BYTES = 1 << 14
_STREAMS: tuple[Stream, Stream] = ("stdout", "stderr")


class Scheduler:
    """What a testbed asks of a cluster's scheduler. This one stands for having none."""

    path: Sequence[PurePosixPath] = ()  # goes on PATH before the target's own

    def start(self) -> None:
        """Start it, once the nodes have their environment, and return when it takes jobs."""

    def command(self, argv: Sequence[str], script: str = "") -> Sequence[str]:
        """Return what to run in place of the user's command, which may be that of a `script`."""
        if batch.directives(script):
            _tell_of_directives()
        return argv

    def add_output(self, script: str, sink: Sink) -> None:
        """Pass on what batch jobs have written to files that the script does not read."""

    def fault(self) -> str | None:
        """Name a daemon that has failed by itself."""
        return None


@cache
def _tell_of_directives() -> None:
    """Such a script may well run, but on one node, where its bug need not show."""
    notify("a script's #SBATCH lines have no effect unless `cluster.scheduler` is slurm")


def scheduler_of(nodes: Nodes) -> Scheduler:
    """Install the cluster's scheduler. Raise `Skip` if it cannot be had."""
    return Slurm(nodes) if nodes.cluster.scheduler else Scheduler()


class _Daemon:
    def __init__(self, nodes: Nodes, node: str, argv: Sequence[str]) -> None:
        self.name = f"{PurePosixPath(argv[0]).name} on {node}"
        self.log = b""
        self.command: RunningCommand = nodes.start(node, argv, self._keep)

    def _keep(self, stream: Stream, data: bytes) -> None:
        self.log = (self.log + data)[-_LOG_BYTES:]

    def last_words(self) -> str:
        lines = self.log.decode(errors="replace").splitlines()
        errors = [line for line in lines if "fatal: " in line or "error" in line]
        return "; ".join((errors or lines)[-3:]) or "it printed nothing"


class Slurm(Scheduler):
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._first = nodes.cluster.nodes[0].name
        self._top = nodes.root / "slurm"
        self._software = slurm_directory(nodes.python.machine, self._top)
        self._spool = PurePosixPath(nodes.environment(self._first)["TMPDIR"], ".slurm")
        self._daemons: list[_Daemon] = []
        self.path = [self._top / "bin"]

    def start(self) -> None:
        self._install()
        deadline = time.monotonic() + _START_SECONDS
        # A slurmd that finds no controller sleeps for a second before it tries again.
        controller = _Daemon(self._nodes, self._first, [str(self._top / "libexec/slurmctld"), "-D", "-i"])
        self._daemons.append(controller)
        self._await(lambda: b"Running as primary controller" in controller.log, deadline)
        for node in self._nodes.cluster.nodes:
            argv = [str(self._top / "libexec/slurmd"), "-D", "-N", node.name]
            self._daemons.append(_Daemon(self._nodes, node.name, argv))
        self._await(lambda: all(b"slurmd started on" in each.log for each in self._daemons[1:]), deadline)
        self._await(lambda: not self._absent_nodes(), deadline)

    def _install(self) -> None:
        nodes, cluster = self._nodes, self._nodes.cluster
        logins = self._prepare_nodes()
        own = {path.name: path.read_text() for path in (bundled("images") / "slurm").iterdir()}
        files = {
            "slurm.conf": configuration.slurm_conf(
                cluster, self._top, self._spool, nodes.environment(self._first)["USER"]
            ),
            "cgroup.conf": configuration.cgroup_conf(release_of(self._software)),
            "job_submit.lua": configuration.node_table(cluster) + own["job_submit.lua"],
            **{name: own[name] for name in ("with-jobs.sh", "task-prolog.sh")},
            **configuration.prolog_files(logins),
            **commands.scripts(self._top, self._spool),
        }
        nodes.put({self._top / name: _file(text) for name, text in files.items()})
        # The programs look for their loader and libraries at these two places.
        shared = [str(nodes.share(each)) for each in (self._software, preload_libraries(nodes))]
        link = 'cd "$1" && mkdir jobs state && ln -s "$2" software && ln -s "$3" preload'
        nodes.set_up("install Slurm", ["sh", "-c", link, "sh", str(self._top), *shared])

    def _prepare_nodes(self) -> dict[str, Environment]:
        """Give each node its spool directory, with its CPUs for `preload/slurm.c`. Return its variables."""
        script = 'mkdir "$1" && echo "$2" >"$1/bound.-1" && cat /proc/$$/environ'
        asked = {
            node.name: ["sh", "-c", script, "sh", str(self._spool), ",".join(map(str, node.topology.cpus))]
            for node in self._nodes.cluster.nodes
        }
        logins = {}
        for name, done in self._nodes.run(asked, _START_SECONDS).items():
            if done.status != 0:
                raise TestbedError(f"cannot prepare {name} for Slurm: {done.stderr.decode(errors='replace')}")
            settings = done.stdout.decode(errors="surrogateescape").split("\0")
            logins[name] = dict(each.partition("=")[::2] for each in settings)
        return logins

    def _await(self, is_ready: Callable[[], bool], deadline: float) -> None:
        while not is_ready():
            self._daemons[0].command.wait(_POLL_SECONDS)
            for daemon in self._daemons:
                if daemon.command.wait(0) is not None:
                    raise TestbedError(f"Slurm did not start: {daemon.name} ended: {daemon.last_words()}")
            if time.monotonic() > deadline:
                troubled = next(
                    (each for each in self._daemons[::-1] if b"error" in each.log), self._daemons[0]
                )
                raise TestbedError(
                    f"Slurm did not start within {_START_SECONDS} s. Every node must reach {self._first} "
                    "by its first address, on the ports 6817 and 6818. "
                    f"{troubled.name}: {troubled.last_words()}"
                )

    def _absent_nodes(self) -> bool:
        sinfo = ["env", "-i", str(self._top / "bin/sinfo"), "--noheader", "--format=%t"]
        return self._nodes.run({self._first: sinfo}, _START_SECONDS)[self._first].stdout.split() != [b"idle"]

    def command(self, argv: Sequence[str], script: str = "") -> Sequence[str]:
        run = ["bash", str(self._top / "with-jobs.sh")]
        if not (directives := batch.directives(script)):
            return [*run, *argv]
        # The job gets the script's directives, and then runs the script itself from where it is.
        job = self._top / "batch" / SCRIPT_NAME
        self._nodes.put(
            {job: _file("\n".join(["#!/bin/sh", *directives, f'exec {shlex.join(argv)} "$@"\n']))}
        )
        return [*run, "--batch", str(job)]

    def add_output(self, script: str, sink: Sink) -> None:
        records = self._nodes.get(self._top / "jobs").glob("*.outputs")
        outputs: dict[str, Stream] = {}
        for record in sorted(records, key=lambda path: int(path.stem)):
            for path, stream in zip(record.read_text(errors="replace").splitlines(), _STREAMS, strict=False):
                outputs.setdefault(path, stream)
        for path, stream in outputs.items():
            if not batch.reads(script, PurePosixPath(path)):
                show = ["sh", "-c", f'[ ! -f "$1" ] || cat "$1" >&{_STREAMS.index(stream) + 1}', "sh", path]
                self._nodes.start(self._first, show, sink).wait(_START_SECONDS)

    def fault(self) -> str | None:
        may_be_killed = any(event.killed for event in self._nodes.injected())
        for daemon in self._daemons:
            status = daemon.command.wait(0)
            if status == 128 + signal.SIGKILL:
                if not may_be_killed:
                    return f"{daemon.name} got SIGKILL, perhaps for lack of memory"
            elif status:
                return f"{daemon.name} failed with status {status}: {daemon.last_words()}"
        return None


def _file(text: str) -> File:
    return File(text.encode(errors="surrogateescape"), executable=text.startswith("#!"))
