"""The `docker` back end: a container per node, on an internal network, kept warm from case to case.

Nothing is bind-mounted but a build of the host's, so for any other target the engine may be anywhere. `auto`
creates this class just to read its flags, so the modules that import the Docker SDK are themselves imported
only when they are needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mpibed.backends.base import Backend, NodeSystem
from mpibed.backends.base.agent.netlink import NIC_SETTINGS
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.settings import nic_of
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import TestbedError
from mpibed.support.extensions import Diagnosis
from mpibed.support.text import notify

if TYPE_CHECKING:
    from mpibed.backends.docker.nodes import DockerNodes
    from mpibed.backends.docker.pool import Pool
    from mpibed.backends.docker.system import Makeup

_NUMBER = re.compile(r"[0-9]{1,9}")


class DockerBackend(Backend):
    name = "docker"
    auto_order = 20
    real_network = True
    host_files = False
    can_confine = True  # containers always are

    def __init__(self) -> None:
        self._pool: Pool | None = None
        # The back end for the last other system that was asked for, and what tells that system apart.
        self._variant: tuple[object, DockerBackend] | None = None

    def unavailable(self) -> str | None:
        """Try a node, as only that shows what the engine and its kernel allow. It stays warm for a case."""
        from mpibed.backends.docker import engine

        try:
            with engine.connected() as client:
                self.found = True
                engine.require_fit(client)
            with self._workshop():
                return None
        except TestbedError as error:
            self.close()
            if "type vxlan" in str(error):
                return f"its kernel gives nodes no VXLAN. Try `sudo modprobe vxlan` on its host ({error})"
            return str(error)

    def refusal(self, cluster: Cluster) -> str | None:
        if self.confined and cluster.root:
            return "the back end docker cannot confine root, who can change the installs that later runs use"
        for path, value in (each for node in cluster.nodes for each in node.sysctls if nic_of(each[0])):
            _, protocol, group, _, name = path.split("/")
            if (
                (protocol, group) != ("ipv4", "conf")
                or name not in NIC_SETTINGS
                or not _NUMBER.fullmatch(value)
            ):
                setting = f"{path.replace('/', '.')} to {value}"
                return f"the back end docker cannot set {setting} for one NIC; set it for `default`"
        return None

    @contextmanager
    def start(self, cluster: Cluster, home: Path | None = None) -> Iterator[DockerNodes]:
        from mpibed.backends.docker.nodes import run_nodes
        from mpibed.backends.docker.pool import Pool

        self._pool = self._pool or Pool(self._makeup())
        with run_nodes(self._pool, cluster, home, self._workshop) as nodes:
            yield nodes

    def _makeup(self) -> Makeup:
        from mpibed.backends.docker.system import Makeup

        return Makeup()

    def _workshop(self) -> AbstractContextManager[DockerNodes]:
        """Start one node of the node image."""
        return self.start(resolve(ClusterSpec()))

    def made_of(self, system: NodeSystem) -> Backend:
        if system == NodeSystem():
            return self
        # A mount keeps showing a directory that was removed, and not the one that took its name.
        key = system, [(each.st_ino, each.st_ctime_ns) for each in map(Path.stat, system.host_directories)]
        if self._variant and self._variant[0] != key:
            self._close_variant()
        self._variant = self._variant or (key, _Variant(self, system))
        return self._variant[1]

    def image_id(self, name: str) -> str:
        """Return the id of an image that nodes can be made of, and pull it if the engine lacks it."""
        from mpibed.backends.docker import engine, image

        with engine.connected() as client:
            engine.require_fit(client)
            return image.users_image(client, name)

    def run_online(self, script: str) -> bytes:
        from mpibed.backends.docker import engine, image

        with engine.connected() as client:
            engine.require_fit(client)
            return image.output_of(client, script)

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

    def _close_variant(self) -> None:
        variant, self._variant = self._variant, None
        if variant:
            variant[1].close()

    def close(self) -> None:
        self._close_variant()
        pool, self._pool = self._pool, None
        if pool:
            pool.close()


class _Variant(DockerBackend):
    """Makes nodes of another system than the node image, with tools from the nodes of `plain`."""

    def __init__(self, plain: DockerBackend, system: NodeSystem) -> None:
        super().__init__()
        self._plain = plain
        self._system = system

    def _makeup(self) -> Makeup:
        from mpibed.backends.docker import engine
        from mpibed.backends.docker.system import makeup_of

        with self._workshop() as nodes, engine.connected() as client:
            return makeup_of(client, self._system, nodes.toolbox())

    def _workshop(self) -> AbstractContextManager[DockerNodes]:
        return self._plain._workshop()


BACKEND = DockerBackend
