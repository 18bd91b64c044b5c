"""What every real Open MPI can and cannot run, wherever it comes from."""

import sys
from abc import abstractmethod

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster
from mpibed.support.errors import Skip
from mpibed.targets._real.deployment import Installation, RealDeployment
from mpibed.targets.base import Deployment, Needs, Target, Traits


class RealTarget(Target):
    def __init__(self, name: str, version: Version) -> None:
        self.name = name
        self.version = version
        self._components: frozenset[str] | None = None

    @abstractmethod
    def install(self, nodes: Nodes) -> Installation:
        """Make the library reachable from the nodes."""

    def traits(self, needs: Needs) -> Traits:
        return Traits("real", self.version)

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if lacking := _not_emulated(cluster):
            return lacking
        if not backend.real_network and (len(cluster.nodes) > 1 or len(cluster.nodes[0].nics) > 1):
            return f"on '{backend.name}' a real Open MPI has only one node, with one NIC"
        if backend.host_files and sys.platform != "linux":
            return f"on '{backend.name}' a real Open MPI needs Linux"
        return None

    def deploy(self, needs: Needs, nodes: Nodes, *, facts: bool) -> Deployment:
        deployment = RealDeployment(self.install(nodes), nodes, facts=facts)
        if needs.components:
            self._components = self._components or deployment.components()
            if missing := [name for name in needs.components if name not in self._components]:
                raise Skip(f"{self.name} lacks {', '.join(missing)}")
        return deployment


def _not_emulated(cluster: Cluster) -> str | None:
    for node in cluster.nodes:
        for nic in node.nics:
            if nic.kind != "ethernet":
                return f"an {nic.kind} NIC ({nic.name}) cannot be emulated for a real Open MPI"
        if modules := [mechanism for mechanism in node.smsc if mechanism != "cma"]:
            return f"the {modules[0]} kernel module cannot be emulated for a real Open MPI"
        if not node.smsc:
            return "a kernel without CMA cannot be emulated for a real Open MPI"
    return None
