"""A real MPI as the nodes see it, whatever its family and wherever it comes from."""

import hashlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from mpibed.backends.base import Environment, Interpreter, Nodes
from mpibed.results import Build


class Python(NamedTuple):
    """What a script gets as `python`, and where its mpi4py comes from."""

    interpreter: Interpreter
    mpi4py: Literal["wheel", "own", "none"] = "wheel"
    modules: tuple[PurePosixPath, ...] = ()  # those of a case's packages, which come before the wheel's
    libraries: tuple[PurePosixPath, ...] = ()  # what those modules link to, if they do not know where it is


class Installation(NamedTuple):
    build: Build
    programs: Mapping[str, PurePosixPath]  # by their names on PATH
    library: PurePosixPath
    environment: Environment
    python: Python | None
    preload: tuple[str, ...] = ()  # libraries to preload, besides those that its family gets
    parameters: Mapping[str, bytes] = {}  # its own parameter files, by name
    scripts: Mapping[str, bytes] = {}  # these take the place of the programs of the same names
    lacking: Mapping[
        str, str
    ] = {}  # programs that cannot work, each with the reason to skip a run that calls it
    old_hwloc: bool = False  # it links to hwloc 1, although its release need not


def build_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:16]


def directory_of(nodes: Nodes) -> PurePosixPath:
    return nodes.root / "mpi"


def link_into_nodes(nodes: Nodes, directory: Path, name: str) -> PurePosixPath:
    """Share a host directory, and return a path to it that has no spaces."""
    link = directory_of(nodes) / name
    script = 'mkdir -p "${2%/*}" && ln -s "$1" "$2"'
    nodes.set_up(f"link {directory}", ["sh", "-c", script, "sh", str(nodes.share(directory)), str(link)])
    return link
