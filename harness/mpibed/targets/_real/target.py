"""What every real MPI can and cannot run, wherever it comes from."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster
from mpibed.support.errors import MpibedError, Skip
from mpibed.support.families import FamilyName
from mpibed.targets._packages import furnishing
from mpibed.targets._packages.conda import recipe_for, remove_for
from mpibed.targets._packages.request import Request
from mpibed.targets._packages.source import HostCompiler
from mpibed.targets._real import fabrics
from mpibed.targets._real.forge.install import install
from mpibed.targets._real.installation import Installation, link_into_nodes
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

    def install_with(self, request: Request, nodes: Nodes) -> tuple[Installation, furnishing.Conda]:
        """Install the library and a case's conda packages, which get a prefix of their own."""
        installation = self.install(nodes)
        directory = install(recipe_for(request, self.name, installation.build), nodes.python.machine)
        compiler = None
        if not nodes.system.image and "mpicc" in installation.programs:
            variables = furnishing.with_its_library(installation)
            compiler = HostCompiler(Path(installation.programs["mpicc"]), variables)
        conda = furnishing.Conda(directory, link_into_nodes(nodes, directory, "packages"), compiler)
        return furnishing.beside(installation, conda, nodes), conda

    def _furnished(self, request: Request, nodes: Nodes) -> Installation:
        conda = None
        if request.needs_conda or request.wheels:
            furnishing.require_glibc(nodes)
        if request.needs_conda:
            installation, conda = self.install_with(request, nodes)
            installation = furnishing.with_conda(installation, request, conda, nodes)
        else:
            installation = self.install(nodes)
        return furnishing.with_wheels(installation, request, conda, nodes) if request.wheels else installation

    def remove(self) -> bool:
        return remove_for(self.name)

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
        installation = self._furnished(Request.of(needs.packages), nodes)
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
