"""The `docker` back end: a container per node, on an internal network, kept warm from case to case.

Nothing is bind-mounted, so the engine may be anywhere. `auto` creates this class just to read its flags, so
the modules that import the Docker SDK are themselves imported only when they are needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import TestbedError

if TYPE_CHECKING:
    from mpibed.backends.docker.pool import Pool


class DockerBackend(Backend):
    name = "docker"
    real_network = True
    host_files = False

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self.found = False  # whether an engine answered, fit or not

    def unavailable(self) -> str | None:
        """Try a node, as only that shows what the engine and its kernel allow. It stays warm for a case."""
        from mpibed.backends.docker import engine

        try:
            with engine.connected() as client:
                self.found = True
                engine.require_fit(client)
            with self.start(resolve(ClusterSpec())):
                return None
        except TestbedError as error:
            self.close()
            if "type vxlan" in str(error):
                return f"its kernel gives nodes no VXLAN. Try `sudo modprobe vxlan` on its host ({error})"
            return str(error)

    @contextmanager
    def start(self, cluster: Cluster, home: Path | None = None) -> Iterator[Nodes]:
        from mpibed.backends.docker.nodes import run_nodes
        from mpibed.backends.docker.pool import Pool

        self._pool = self._pool or Pool()
        with run_nodes(self._pool, cluster, home) as nodes:
            yield nodes

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()
