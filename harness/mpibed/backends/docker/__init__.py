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
from mpibed.cluster import Cluster
from mpibed.errors import TestbedError

if TYPE_CHECKING:
    from mpibed.backends.docker.pool import Pool


class DockerBackend(Backend):
    name = "docker"
    real_network = True
    host_files = False

    def __init__(self) -> None:
        self._pool: Pool | None = None

    def unavailable(self) -> str | None:
        from mpibed.backends.docker import engine, image

        try:
            with engine.connected() as client:
                image.node_image(client)  # so that a pull or build that fails is reported once
        except TestbedError as error:
            return str(error)
        return None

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
