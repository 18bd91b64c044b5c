"""Gets running nodes ready for a case: its files, each node's hardware, the target and the environment."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mpibed.backends.base import Backend, Environment, File, Nodes
from mpibed.case.files import working_files
from mpibed.case.model import Case
from mpibed.targets.base import Deployment, Target
from mpibed_runtime import public as runtime

# Settings of the caller's own MPI, its libraries and its batch system would change what a case does.
_WITHHELD_PREFIXES = (
    *("OMPI_", "OPAL_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "MPIEXEC_", "MPI4PY_", "HWLOC_", "MPIBED_"),
    *("UCX_", "UCC_", "FI_", "PSM2_", "PSM3_", "SLURM_", "PBS_", "LSB_", "SGE_", "BASH_FUNC_"),
)
# These would change how the script or the ranks run, or describe the caller's own shell.
_WITHHELD = {"BASH_ENV", "ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "PWD", "OLDPWD", "SHLVL", "HOSTNAME"}
_WITHHELD |= {"PYTHONUNBUFFERED", "PYTHONHOME", "PYTHONINSPECT", "PYTHONOPTIMIZE", "PYTHONSAFEPATH"}


class Stage(NamedTuple):
    deployment: Deployment
    environment: Environment  # what was set on the first node, without what came from the caller


def stage(
    case: Case,
    target: Target,
    backend: Backend,
    nodes: Nodes,
    *,
    facts: bool,
    path: tuple[PurePosixPath, ...] = (),
) -> Stage:
    """Deploy the target and set each node's environment. `path` goes on PATH before the target's own."""
    nodes.put(_hardware(nodes, backend))
    deployment = target.deploy(case, nodes, facts=facts)
    environments = {}
    for node in nodes.cluster.nodes:
        environment = {
            **nodes.environment(node.name),
            "HWLOC_XMLFILE": str(_hardware_file(nodes, node.name, "xml")),
            runtime.NODE_VARIABLE: str(_hardware_file(nodes, node.name, "json")),
            **({runtime.TRACE_VARIABLE: str(nodes.trace)} if facts else {}),
            **deployment.environment(node.name),
        }
        environment["PATH"] = ":".join(map(str, [*path, *deployment.path, environment["PATH"]]))
        environments[node.name] = environment
    inherited = _inherited() if backend.host_files else {}
    nodes.configure({name: inherited | environment for name, environment in environments.items()})
    return Stage(deployment, environments[nodes.cluster.nodes[0].name])


def case_files(case: Case, home: PurePosixPath) -> dict[PurePosixPath, File]:
    files = {}
    for name, source in working_files(case).items():
        data = source.read_bytes() if isinstance(source, Path) else source.encode()
        executable = data.startswith(b"#!") or (isinstance(source, Path) and os.access(source, os.X_OK))
        files[home / name] = File(data, executable)
    return files


def _inherited() -> Environment:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD and not name.startswith(_WITHHELD_PREFIXES)
    }


def _hardware_file(nodes: Nodes, node: str, suffix: str) -> PurePosixPath:
    return nodes.root / "hardware" / f"{node}.{suffix}"


def _hardware(nodes: Nodes, backend: Backend) -> dict[PurePosixPath, File]:
    files = {}
    for node in nodes.cluster.nodes:
        nics = tuple(runtime.Nic(nic.name, nic.kind, str(nic.address), nic.connected) for nic in node.nics)
        description = runtime.Node(
            node.name, nics, node.smsc, loopback=not backend.real_network, root=nodes.cluster.root
        )
        files[_hardware_file(nodes, node.name, "xml")] = File(node.xml)
        files[_hardware_file(nodes, node.name, "json")] = File(description.to_json().encode())
    return files
