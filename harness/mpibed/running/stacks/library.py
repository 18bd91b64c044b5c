"""The nodes' side of it: the libraries of `images/stacks`, their folder, and the script `on_node`."""

import json
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from mpibed.backends.base import File, Nodes
from mpibed.backends.base.preload import compiled_libraries

_RECIPE = """
portable stacks.so -fvisibility=hidden signals.c threads.c snapshot.c core.c -Wl,-z,now -lgcc_eh
portable output.so output.c
"""
_SECONDS = 60


def folder_of(nodes: Nodes) -> PurePosixPath:
    return nodes.root / "stacks"


def put_libraries(nodes: Nodes, names: list[str], folders: list[str]) -> list[PurePosixPath]:
    """Put libraries and their empty folders on the nodes. If they cannot be built, raise `TestbedError`."""
    built = compiled_libraries(nodes, "stacks", _RECIPE, ["stacks.so", "output.so"], quick=True)
    libraries = {
        folder_of(nodes) / name: File((built / name).read_bytes(), executable=True) for name in names
    }
    nodes.put(libraries | {folder_of(nodes) / folder / ".empty": File(b"") for folder in folders})
    return list(libraries)


def can_preload(*, on_host: bool) -> bool:
    return sys.platform == "linux" or not on_host


@cache
def _script() -> str:
    return Path(__file__).with_name("on_node.py").read_text()


def on_node_command(nodes: Nodes, job: str, path: PurePosixPath) -> list[str]:
    unset = [word for name in ("LD_PRELOAD", "MPIBED_STACKS") for word in ("-u", name)]
    return ["env", *unset, nodes.python.executable, "-IS", "-c", _script(), job, str(path)]


def on_nodes(nodes: Nodes, job: str, paths: Mapping[str, PurePosixPath]) -> dict[str, Any]:
    """Do one of the script's jobs on each of some nodes. Where it fails, the result is None."""
    done = nodes.run({node: on_node_command(nodes, job, path) for node, path in paths.items()}, _SECONDS)
    return {
        node: json.loads(each.stdout or "null") if each.status == 0 else None for node, each in done.items()
    }
