"""The `local` back end: a node is a group of this machine's processes, and needs nothing of the system.

Nodes differ only in their environment and their private directories. Commands run as the caller.
"""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from mpibed.backends.base import (
    HOST_PYTHON,
    Backend,
    Environment,
    File,
    Nodes,
    RunningCommand,
    Sink,
    host_path,
    write_files,
)
from mpibed.backends.local.commands import KeeperLink, LocalCommand
from mpibed.backends.local.leftovers import PREFIX, SHM, sweep, temporary_directory
from mpibed.backends.local.stand_ins import FAULT_MARK, HOST_VARIABLE, NO_FAULTS, logins, stand_ins
from mpibed.cluster import Cluster
from mpibed.results.faults import FaultEvent
from mpibed.support.errors import TestbedError

_FULL_BYTES = 64 * 1024


class LocalBackend(Backend):
    name = "local"
    auto_order = 30
    real_network = False
    host_files = True

    def __init__(self) -> None:
        self._keeper: KeeperLink | None = None

    def unavailable(self) -> str | None:
        return None if shutil.which("bash") else "cases are bash scripts, and there is no bash on PATH"

    def refusal(self, cluster: Cluster) -> str | None:
        for node in cluster.nodes:
            plain_routes = node.routing == "destination"
            asked = {"sysctl": node.sysctls, "shm": node.shm, "blocked": node.blocked}
            for key, is_set in (asked | {"arp": node.arp == "dynamic", "routing": plain_routes}).items():
                if is_set:
                    return f"`{key}` needs real nodes and interfaces, which the back end local lacks"
        return None

    @contextmanager
    def start(self, cluster: Cluster, home: Path | None = None) -> Iterator[Nodes]:
        if self._keeper is None:
            self._keeper = KeeperLink()
            sweep()
        nodes = LocalNodes(self._keeper, cluster)
        try:
            nodes.create(home)
            yield nodes
        finally:
            with suppress(TestbedError):
                self._keeper.ask("release")
            if not self._keeper.usable:
                if not self._keeper.close():
                    sweep()
                self._keeper = None
            nodes.close()

    def clean(self, keep_caches: bool) -> list[str]:
        return sweep()

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()
            self._keeper = None


class LocalNodes(Nodes):
    python = HOST_PYTHON

    def __init__(self, keeper: KeeperLink, cluster: Cluster) -> None:
        self.cluster = cluster
        self._keeper = keeper
        self._commands: list[LocalCommand] = []
        self._directories: list[str] = []

    def create(self, home: Path | None) -> None:
        disk = temporary_directory()
        shm = SHM if os.access(SHM, os.W_OK) else disk
        self._directories = [
            self._keeper.ask("directory", prefix=PREFIX, parent=each) for each in (disk, shm)
        ]
        self.root, self._shm = map(PurePosixPath, self._directories)
        self.home = PurePosixPath(home) if home else self.root / "home"
        names = [node.name for node in self.cluster.nodes]
        private = [parent / name for parent in (self.root / "tmp", self._shm) for name in names]
        for directory in (self.root / "home", self.root / "tmp", self.trace, *private):
            os.mkdir(directory, 0o700)
        self.put(stand_ins(self.cluster, self.root))
        self.configure({name: self.environment(name) for name in names})

    def environment(self, node: str) -> Environment:
        return {
            "PATH": f"{self.root / 'bin'}:{host_path()}",
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp" / node),
            "MPIBED_SHM": str(self._shm / node),
            "HOSTNAME": node,
            HOST_VARIABLE: node,
        }

    def configure(self, environments: Mapping[str, Environment]) -> None:
        self._environments = dict(environments)
        self.put(logins(self._environments, self.root))

    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        write_files(files)

    def get(self, directory: PurePosixPath) -> Path:
        return Path(directory)

    def share(self, directory: Path) -> PurePosixPath:
        return PurePosixPath(directory.absolute())

    def start(
        self, node: str, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False
    ) -> RunningCommand:
        command = LocalCommand(
            self._keeper, argv, str(self.home), self._environments[node], sink, stdin, self.fault
        )
        self._commands.append(command)
        return command

    def kill(self) -> None:
        self._keeper.ask("kill")

    def sent(self) -> None:
        return None

    def injected(self) -> list[FaultEvent]:
        was_run = os.path.exists(self.root / FAULT_MARK)
        return [FaultEvent(command="", problem=NO_FAULTS, lacking=True)] if was_run else []

    def fault(self) -> str | None:
        for directory in self._directories:
            with suppress(FileNotFoundError):
                if shutil.disk_usage(directory).free < _FULL_BYTES:
                    return f"no space is left on {os.path.dirname(directory)}"
        return None

    def close(self) -> None:
        for command in self._commands:
            command.close()


BACKEND = LocalBackend
