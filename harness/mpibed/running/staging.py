"""Gets running nodes ready for a script: its files, each node's hardware, the target and the environment."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mpibed.backends.base import Backend, Environment, File, Nodes
from mpibed.running.environment import callers_environment, clean_environment
from mpibed.running.shell_traps import missing_log
from mpibed.slurm import Scheduler, scheduler_of
from mpibed.stand_ins import StandIns
from mpibed.support.tools import MPI_TOOLS
from mpibed.targets.base import Deployment
from mpibed_runtime import public as runtime

# The user's value of one of these goes after ours, and does not replace it.
_LISTS = ("LD_PRELOAD", "LD_LIBRARY_PATH")

_HIDDEN_TOOL = """\
#!/bin/sh
echo "${{0##*/}}: command not found (the host's does not belong to this target)" >&2
echo "${{0##*/}}" 2>/dev/null >>{log}
exit 127
"""


class Stage(NamedTuple):
    """Nodes that are ready for a script."""

    nodes: Nodes
    deployment: Deployment
    scheduler: Scheduler
    environment: Environment  # what was set on the first node, less what came from the caller


class Settings(NamedTuple):
    """What a script's environment gets, besides the variables of the back end and the target."""

    # Added to a clean environment. With None, the caller's whole environment is kept.
    passed: Mapping[str, str] | None = None
    shown: Mapping[str, str] = {}  # set like `passed`, but its paths are the nodes' own
    added: Mapping[str, str] = {}  # counts as the target's
    path: Sequence[PurePosixPath] = ()  # goes on PATH before the target's own directories
    last: Sequence[PurePosixPath] = ()  # goes on PATH after all others
    facts: bool = True  # whether jobs leave their facts


def stage(
    deployment: Deployment, backend: Backend, nodes: Nodes, stand_ins: StandIns, settings: Settings
) -> Stage:
    """Give nodes that have the target all else that a script needs."""
    scheduler = scheduler_of(nodes)
    path = (*settings.path, *stand_ins.path_before, *scheduler.path)
    nodes.put(_hardware(nodes, backend))
    environment = _configure(
        deployment, backend, nodes, settings._replace(path=path, last=stand_ins.path_after)
    )
    stand_ins.install()
    scheduler.start()
    return Stage(nodes, deployment, scheduler, environment)


def _configure(deployment: Deployment, backend: Backend, nodes: Nodes, settings: Settings) -> Environment:
    """Set each node's environment, and return that of the stage."""
    passed, shown, added, path, last, facts = settings
    inherited = callers_environment() if passed is None and backend.host_files else {}
    base = inherited or {**nodes.inherited, **clean_environment(on_host=backend.host_files)}
    passed = dict(passed or {})
    # A passed value may name host paths, as `--env DATA=/tmp/data` does, and the nodes must see those.
    parts = [part for value in passed.values() for part in value.split(":")]
    nodes.expose(Path(part) for part in parts if part.startswith("/"))
    passed |= shown

    first = nodes.cluster.nodes[0].name
    of_backend, _, system = nodes.environment(first)["PATH"].partition(":")
    users_path = passed.pop("PATH", None) or inherited.get("PATH", "")
    has_hosts_programs = backend.host_files or nodes.system.host_directories
    hidden = _hide_host_tools(nodes, f"{users_path}:{system}") if has_hosts_programs else []
    ours = ":".join(map(str, [*path, *deployment.path, *hidden, of_backend]))

    own = {node.name: _own(node.name, nodes, deployment, facts=facts) for node in nodes.cluster.nodes}
    own = {name: _combined({}, each, dict(added)) for name, each in own.items()}
    whole_path = {"PATH": ":".join(filter(None, [ours, users_path, system, *map(str, last)]))}
    nodes.configure({name: _combined(base, each, passed) | whole_path for name, each in own.items()})
    return own[first] | {"PATH": ":".join([ours, system, *map(str, last)])}


def working_directory(
    sources: Mapping[PurePosixPath, str | bytes | Path], home: PurePosixPath
) -> dict[PurePosixPath, File]:
    files = {}
    for name, source in sources.items():
        if isinstance(source, Path):
            data = source.read_bytes()
            executable = os.access(source, os.X_OK)
        else:
            data = source.encode() if isinstance(source, str) else source
            executable = False
        files[home / name] = File(data, executable or data.startswith(b"#!"))
    return files


def link_siblings(nodes: Nodes, names: Sequence[str]) -> None:
    """Let what was copied from `../NAME` be found there too, unless mpibed has a folder of that name."""
    if names:
        script = 'for name; do [ -e "../$name" ] || ln -s "$PWD/$name" "../$name" || exit; done'
        nodes.set_up("link the folders of `copy`", ["sh", "-c", script, "sh", *names])


def _own(node: str, nodes: Nodes, deployment: Deployment, *, facts: bool) -> Environment:
    return {
        **nodes.environment(node),
        "HWLOC_XMLFILE": str(_hardware_file(nodes, node, "xml")),
        runtime.NODE_VARIABLE: str(_hardware_file(nodes, node, "json")),
        **({runtime.TRACE_VARIABLE: str(nodes.trace)} if facts else {}),
        **deployment.environment(node),
    }


def _combined(base: Environment, own: Environment, passed: Environment) -> Environment:
    combined = base | own | passed
    for name in _LISTS:
        if values := [each[name] for each in (own, passed, base) if each.get(name)]:
            combined[name] = ":".join(values)
    return combined


def _hide_host_tools(nodes: Nodes, path: str) -> list[PurePosixPath]:
    """Keep the host's own MPI from answering for a tool that the target lacks.

    Each MPI tool on `path` gets a stand-in that fails. Return the stand-ins' directory, if there are any.
    """
    names = _tools_on(path)
    if not names:
        return []
    directory = nodes.root / "hidden"
    script = File(_HIDDEN_TOOL.format(log=shlex.quote(str(missing_log(nodes)))).encode(), executable=True)
    nodes.put({directory / name: script for name in names})
    return [directory]


@cache
def _tools_on(path: str) -> list[str]:
    return [name for name in sorted(MPI_TOOLS) if shutil.which(name, path=path)]


def _hardware_file(nodes: Nodes, node: str, suffix: str) -> PurePosixPath:
    return nodes.root / "hardware" / f"{node}.{suffix}"


def _hardware(nodes: Nodes, backend: Backend) -> dict[PurePosixPath, File]:
    files = {}
    for node in nodes.cluster.nodes:
        nics = tuple(nic.described() for nic in node.nics)
        description = runtime.Node(
            node.name, nics, node.smsc, loopback=not backend.real_network, root=nodes.cluster.root
        )
        files[_hardware_file(nodes, node.name, "xml")] = File(node.xml)
        files[_hardware_file(nodes, node.name, "json")] = File(description.to_json().encode())
    return files
