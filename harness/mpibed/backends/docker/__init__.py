"""The `docker` back end: a container per node, on an internal network, kept warm from case to case.

Nothing is bind-mounted, so the engine may be anywhere. `auto` creates this class just to read its flags, so
the modules that import the Docker SDK are themselves imported only when they are needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Network
from pathlib import Path
from typing import TYPE_CHECKING

from mpibed.backends.agent import CARRIER
from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster
from mpibed.errors import TestbedError

if TYPE_CHECKING:
    from mpibed.backends.docker.pool import Pool

# The range that RFC 2544 sets aside for test networks. Carrier networks are cut from it.
CARRIER_RANGE = IPv4Network("198.18.0.0/15")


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
                image.base_image(client)
        except TestbedError as error:
            return str(error)
        return None

    def refusal(self, cluster: Cluster) -> str | None:
        for nic in (nic for node in cluster.nodes for nic in node.nics):
            if nic.name == CARRIER or nic.address.network.overlaps(CARRIER_RANGE):
                return (
                    f"the back end docker keeps {CARRIER} and {CARRIER_RANGE} for itself; see NIC {nic.name}"
                )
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
