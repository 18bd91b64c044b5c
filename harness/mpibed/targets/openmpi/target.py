"""The two kinds of real target, and what they can and cannot run."""

import os
import re
import subprocess
import sys
from abc import abstractmethod
from pathlib import Path, PurePosixPath

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes
from mpibed.case.model import Case
from mpibed.cluster import Cluster
from mpibed.errors import Skip, UsageError
from mpibed.targets.base import Deployment, Target
from mpibed.targets.openmpi.conda import install_release
from mpibed.targets.openmpi.deployment import Installation, RealDeployment, link_into_nodes
from mpibed.targets.openmpi.facts import RELEASE_PATTERN

_OMPI_INFO_SECONDS = 60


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
        prefix = link_into_nodes(nodes, install_release(self.version, nodes.python.machine), "prefix")
        # The nodes see the prefix at another path than the one compiled into it.
        relocation = {f"{project}_PREFIX": str(prefix) for project in ("OPAL", "PRTE", "PMIX")}
        compiler = {
            "OMPI_CC": "gcc",
            "OMPI_CXX": "g++",
            "OMPI_FC": "gfortran",
            "OMPI_CFLAGS": "-pthread",
            "OMPI_CXXFLAGS": "-pthread",
            "OMPI_FCFLAGS": f"-pthread -I{prefix}/include -I{prefix}/lib",
            "OMPI_CPPFLAGS": f"-I{prefix}/include",
            "OMPI_LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -Wl,--allow-shlib-undefined",
        }
        library = prefix / "lib/libmpi.so"
        return Installation(self.version, prefix / "bin", library, relocation | compiler, ("nocuda",))


class Build(RealTarget):
    """An installation that is already on the host. Its `ompi_info` says what it is."""

    def __init__(self, name: str, programs: Path) -> None:
        report = _ompi_info(name, programs, "--version")
        report += _ompi_info(name, programs, "--parsable", "--path", "libdir")
        version = re.search(rf"^Open MPI v({RELEASE_PATTERN})", report, re.MULTILINE)
        libraries = re.search(r"^path:libdir:(.*)", report, re.MULTILINE)
        if not (version and libraries):
            raise UsageError(f"target '{name}': {programs}/ompi_info did not tell its version:\n{report}")
        super().__init__(name, Version(version[1]))
        self._programs = programs
        self._library = Path(libraries[1], "libmpi.so")
        if not self._library.exists():
            raise UsageError(
                f"target '{name}' has no {self._library}. Install the development package, "
                "or build with shared libraries"
            )

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if not backend.host_files:
            return f"{self.name} is installed on the host, which '{backend.name}' nodes cannot see"
        return super().backend_refusal(backend, cluster)

    def install(self, nodes: Nodes) -> Installation:
        return Installation(self.version, PurePosixPath(self._programs), PurePosixPath(self._library), {})


def _ompi_info(name: str, programs: Path, *options: str) -> str:
    try:
        done = subprocess.run(
            [programs / "ompi_info", *options],
            env={"PATH": os.defpath},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_OMPI_INFO_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"target '{name}' is not a working Open MPI installation: {error}") from None
    return done.stdout
