"""The two kinds of real target, and what they can and cannot run."""

import sys
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes
from mpibed.case.model import Case
from mpibed.cluster import Cluster
from mpibed.support.errors import Skip, TestbedError
from mpibed.targets.base import Deployment, Target
from mpibed.targets.openmpi.conda import install_release
from mpibed.targets.openmpi.deployment import Installation, RealDeployment, link_into_nodes
from mpibed.targets.openmpi.host_build import HostBuild
from mpibed.targets.openmpi.tools import HOST_COMPILERS, relocated_flags, tools_in, wrapper_variables


class RealTarget(Target):
    kind = "real"

    def __init__(self, name: str, version: Version) -> None:
        self.name = name
        self.version = version
        self._components: frozenset[str] | None = None

    @abstractmethod
    def install(self, nodes: Nodes) -> Installation:
        """Make the library reachable from the nodes."""

    def release(self, case: Case) -> Version:
        return self.version

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if lacking := _not_emulated(cluster):
            return lacking
        if not backend.real_network and (len(cluster.nodes) > 1 or len(cluster.nodes[0].nics) > 1):
            return f"on '{backend.name}' a real Open MPI has only one node, with one NIC"
        if backend.host_files and sys.platform != "linux":
            return f"on '{backend.name}' a real Open MPI needs Linux"
        return None

    def deploy(self, case: Case, nodes: Nodes, *, facts: bool) -> Deployment:
        deployment = RealDeployment(self.install(nodes), nodes, facts=facts)
        if case.requires.components:
            present = self._components = self._components or deployment.components()
            if missing := [name for name in case.requires.components if name not in present]:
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


class Release(RealTarget):
    """A release from conda-forge."""

    def __init__(self, version: Version) -> None:
        super().__init__(f"openmpi@{version}", version)

    def install(self, nodes: Nodes) -> Installation:
        directory = install_release(self.version, nodes.python.machine)
        prefix = link_into_nodes(nodes, directory, "prefix")
        # The nodes see the prefix at another path than the one compiled into it.
        relocation = {f"{project}_PREFIX": str(prefix) for project in ("OPAL", "PRTE", "PMIX")}
        return Installation(
            self.version,
            programs={name: prefix / "bin" / path.name for name, path in tools_in(directory / "bin").items()},
            library=prefix / "lib/libmpi.so",
            environment=relocation | wrapper_variables(HOST_COMPILERS | relocated_flags(prefix)),
            preload=("nocuda",),
        )


class Build(RealTarget):
    """An installation that is already on the host."""

    def __init__(self, name: str, programs: Path) -> None:
        self._build = HostBuild(name, programs)
        super().__init__(name, self._build.version)

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if not backend.host_files:
            return f"{self.name} is installed on the host, which '{backend.name}' nodes cannot see"
        return super().backend_refusal(backend, cluster)

    def install(self, nodes: Nodes) -> Installation:
        build = self._build
        if build.damage:
            raise TestbedError(f"{self.name} is damaged: {build.damage}")
        for directory in build.directories:
            nodes.share(directory)
        settings = {flag: _command(nodes, flag, words) for flag, words in build.compilers.items()}
        if build.has_stale_flags:
            settings |= relocated_flags(link_into_nodes(nodes, build.prefix, "prefix"))
        return Installation(
            self.version,
            programs={name: PurePosixPath(path) for name, path in build.tools.items()},
            library=PurePosixPath(build.library),
            environment=build.environment | wrapper_variables(settings),
            # A release's installation gives the same verdicts by either name. `system` is taken as it is.
            preload=("nocuda",) if build.is_from_conda and self.name != "system" else (),
            parameters=build.parameters,
        )


def _command(nodes: Nodes, flag: str, words: Sequence[str]) -> str:
    """Join a compiler's command for the wrappers, which split it at spaces."""
    program = Path(words[0])
    if " " not in words[0]:
        return " ".join(words)
    return " ".join([str(link_into_nodes(nodes, program.parent, flag) / program.name), *words[1:]])
