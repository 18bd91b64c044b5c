"""The `docker` back end: a container per node, on an internal network, kept warm from case to case.

Nothing is bind-mounted, so the engine may be anywhere. `auto` creates this class just to read its flags, so
the modules that import the Docker SDK are themselves imported only when they are needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import TestbedError
from mpibed.support.extensions import Diagnosis
from mpibed.support.text import notify

if TYPE_CHECKING:
    from mpibed.backends.docker.pool import Pool


class DockerBackend(Backend):
    name = "docker"
    auto_order = 20
    real_network = True
    host_files = False

    def __init__(self) -> None:
        self._pool: Pool | None = None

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

    def doctor(self) -> Diagnosis:
        from mpibed.backends.docker import engine, image

        try:
            with engine.connected() as client:
                detail = f"{engine.require_fit(client)}; nodes are built on {image.base_name()}"
                if image.is_built(client):
                    problem = self.unavailable()
                    return Diagnosis(self.name, not problem, problem or detail)
                if not image.local_base(client):
                    detail += f", which the first run pulls. Or {image.WITHOUT_REGISTRY}"
        except TestbedError as error:
            return Diagnosis(self.name, False, str(error))
        return Diagnosis(self.name, True, f"{detail}. No node has been tried yet")

    def clean(self, keep_caches: bool) -> Iterator[str]:
        from mpibed.backends.docker import engine, owner

        try:
            client = engine.connect()
        except TestbedError as error:
            notify(f"not cleaning Docker: {error}")
            return
        with closing(client), engine.doing("remove what earlier runs left"):
            yield from owner.sweep(client)
            if not keep_caches and owner.has_live_runs(client):
                notify("keeping the caches in Docker, which a run is using")
            elif not keep_caches:
                yield from owner.remove_caches(client)

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()


BACKEND = DockerBackend
