"""What every real MPI can and cannot run, wherever it comes from."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster
from mpibed.support.errors import MpibedError, Skip
from mpibed.support.families import FamilyName
from mpibed.targets._real import fabrics
from mpibed.targets._real.installation import Installation
from mpibed.targets._real.mpich import MpichDeployment
from mpibed.targets._real.openmpi import OpenMpiDeployment
from mpibed.targets.base import Deployment, Needs, Target, Traits


class RealTarget(Target):
    def __init__(self, name: str) -> None:
        self.name = name
        self._components: dict[str, frozenset[str]] = {}  # by the build's id
        self._failure: MpibedError | None = None

    @abstractmethod
    def identify(self) -> tuple[FamilyName, Version]:
        """Say which release it is, or raise `TestbedError` if it holds no working MPI."""

    @abstractmethod
    def install(self, nodes: Nodes) -> Installation:
        """Make the library reachable from the nodes."""

    @contextmanager
    def failing_once(self) -> Iterator[None]:
        """Keep a slow step that has failed from being tried again for each case."""
        if self._failure:
            raise type(self._failure)(str(self._failure))
        try:
            yield
        except MpibedError as error:
            self._failure = error
            raise

    def traits(self, needs: Needs) -> Traits:
        family, release = self.identify()
        return Traits("real", release, family=family)

    def refusal(self, needs: Needs) -> str | None:
        if self.identify()[0] != "openmpi" and needs.components:
            return f"needs Open MPI's {', '.join(needs.components)}"
        if component := next((name for name in needs.components if name in fabrics.NEED_HARDWARE), None):
            return f"{component} needs real RDMA hardware, which is not emulated"
        return None

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if lacking := _not_emulated(cluster):
            return lacking
        if nic := fabrics.first_fabric_nic(cluster):
            if self.identify()[0] != "openmpi":
                return f"an {nic.kind} NIC ({nic.name}) is emulated only for Open MPI"
            if not backend.real_network:
                return f"on '{backend.name}' a real MPI has no {nic.kind} NIC"
        if not backend.real_network and (len(cluster.nodes) > 1 or len(cluster.nodes[0].nics) > 1):
            return f"on '{backend.name}' a real MPI has only one node, with one NIC"
        if backend.host_files and sys.platform != "linux":
            return f"on '{backend.name}' a real MPI needs Linux"
        return None

    def deploy(self, needs: Needs, nodes: Nodes, *, facts: bool) -> Deployment:
        installation = self.install(nodes)
        build = installation.build
        kind = MpichDeployment if build.family == "mpich" else OpenMpiDeployment
        deployment = kind(installation, nodes, facts=facts)
        if needs.components:
            if build.id not in self._components:
                self._components[build.id] = deployment.components()
            if missing := [name for name in needs.components if name not in self._components[build.id]]:
                raise Skip(f"{self.name} lacks {', '.join(missing)}")
        return deployment


def _not_emulated(cluster: Cluster) -> str | None:
    for node in cluster.nodes:
        if modules := [mechanism for mechanism in node.smsc if mechanism != "cma"]:
            return f"the {modules[0]} kernel module cannot be emulated for a real MPI"
        if not node.smsc:
            return "a kernel without CMA cannot be emulated for a real MPI"
    return None
