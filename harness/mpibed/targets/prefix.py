"""`openmpi:PREFIX` and `system`: installations that are already on the host."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Backend, Nodes
from mpibed.cluster import Cluster
from mpibed.support.errors import TestbedError, UsageError
from mpibed.targets._real.deployment import Installation, link_into_nodes
from mpibed.targets._real.host_build import HostBuild
from mpibed.targets._real.target import RealTarget
from mpibed.targets._real.tools import relocated_flags, wrapper_variables
from mpibed.targets.base import Target

_FORMS = {"openmpi:PREFIX": "a build of your own", "system": "the Open MPI whose mpirun is on PATH"}


class Build(RealTarget):
    forms = _FORMS

    def __init__(self, name: str, programs: Path) -> None:
        self._build = HostBuild(name, programs)
        super().__init__(name, self._build.version)

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        if name == "system":
            return [cls(name, _system_programs())]
        family, _, prefix = name.partition(":")
        if family != "openmpi" or not prefix:
            return None
        directory = Path(prefix).expanduser().absolute()
        return [cls(f"openmpi:{directory}", directory / "bin")]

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
            # A conda-forge build gets what it would get as `openmpi@RELEASE`, so that both give the same
            # verdicts. `system` is left as it is.
            preload=("nocuda",) if build.is_from_conda and self.name != "system" else (),
            parameters=build.parameters,
        )


def _command(nodes: Nodes, flag: str, words: Sequence[str]) -> str:
    """Join a compiler's command. The wrappers split it at spaces, so a path with one gets a link without."""
    program = Path(words[0])
    if " " not in words[0]:
        return " ".join(words)
    return " ".join([str(link_into_nodes(nodes, program.parent, flag) / program.name), *words[1:]])


def _system_programs() -> Path:
    mpirun = shutil.which("mpirun")
    if mpirun is None:
        raise UsageError("the target 'system' needs an mpirun on PATH. Try openmpi@RELEASE instead")
    launcher = Path(mpirun).resolve()
    if "hydra" in launcher.name:
        raise UsageError(f"the mpirun on PATH is MPICH's {launcher}. Name an Open MPI with openmpi:PREFIX")
    return launcher.parent


TARGETS = [Build]
