"""Host directories that the nodes need, copied once into a volume and named there by their content.

Every worker and run of this user shares the volume. An install is uploaded under a lock that dies with its
holder, and renamed into place when whole, so a reader never sees part of one.
"""

import hashlib
import importlib.metadata
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from mpibed.backends.base import HOST_PYTHON, Interpreter, agent
from mpibed.backends.base.link import Links
from mpibed.backends.base.wheels import install_wheels
from mpibed.backends.docker import engine
from mpibed.backends.docker.pool import NodeContainer
from mpibed.support.text import notify

_SECONDS = 1800  # to wait for another worker's upload
_WORTH_MENTIONING = 20 << 20

# Content hashes, by a hash of the files' names, sizes and times: reading a release takes about a second.
_keys: dict[str, str] = {}


def _entries(directory: str, name: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if entry.name != "__pycache__":
            yield f"{name}/{entry.name}", entry
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(entry.path, f"{name}/{entry.name}")


def content_key(directories: Sequence[Path]) -> str:
    entries = [pair for directory in directories for pair in _entries(str(directory), directory.name)]
    states = [(entry.path, entry.stat(follow_symlinks=False)) for _, entry in entries]
    summary = repr([(path, state.st_size, state.st_ctime_ns) for path, state in states])
    quick = hashlib.sha256(summary.encode()).hexdigest()
    if quick not in _keys:
        contents = repr([(name, _content(entry)) for name, entry in entries])
        _keys[quick] = hashlib.sha256(contents.encode()).hexdigest()
    return _keys[quick][:16]


def _content(entry: os.DirEntry[str]) -> object:
    if entry.is_symlink():
        return os.readlink(entry.path)
    if not entry.is_file():
        return None
    with open(entry.path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest(), entry.stat().st_mode & 0o100


def install(links: Links, node: NodeContainer, directories: Sequence[Path]) -> PurePosixPath:
    """Return a directory of the nodes that holds a copy of each of `directories`, under its own name."""
    with engine.doing(f"copy {directories[0]} to the nodes"):
        key = "{}-py{}.{}".format(content_key(directories), *node.python.version)
        claim, _ = links.ask(node.node, "claim", key=key, timeout=_SECONDS)
        if target := claim["upload_to"]:
            # If the upload fails, this stays set. The container is then removed, which releases its lock.
            links.broken = True
            _upload(node, directories, target)
            links.broken = False
            links.ask(node.node, "publish", key=key, timeout=_SECONDS)
    return PurePosixPath(agent.INSTALLS, key)


def install_toolbox(links: Links, node: NodeContainer) -> PurePosixPath:
    """Return the directory of the toolbox, which this node of the node image fills on first use."""
    recipe = Path(agent.__file__).with_name("toolbox.py").read_bytes()
    key = f"toolbox-{hashlib.sha256(recipe + node.container.attrs['Image'].encode()).hexdigest()[:16]}"
    claim, _ = links.ask(node.node, "claim", key=key, timeout=_SECONDS)
    if claim["upload_to"]:
        notify("copying mpibed's own tools out of the node image; this happens once")
        links.ask(node.node, "make_toolbox", key=key, timeout=_SECONDS)
        links.ask(node.node, "publish", key=key, timeout=_SECONDS)
    return PurePosixPath(agent.INSTALLS, key)


def _upload(node: NodeContainer, directories: Sequence[Path], target: str) -> None:
    with engine.packed({directory.name: directory for directory in directories}) as file:
        if (size := os.fstat(file.fileno()).st_size) > _WORTH_MENTIONING:
            notify(f"copying {directories[0]} ({size >> 20} MiB) to the Docker engine; this happens once")
        node.container.put_archive(target, file)


def numpy_for(python: Interpreter) -> list[Path]:
    """Return the directories of a NumPy that the nodes' Python can import."""
    ours = importlib.metadata.distribution("numpy")
    names = ("numpy", "numpy.libs", f"numpy-{ours.version}.dist-info")
    directories = [Path(str(ours.locate_file(name))) for name in names]
    same = sys.platform == "linux" and python._replace(executable=HOST_PYTHON.executable) == HOST_PYTHON
    # Only a manylinux wheel brings its own libraries; a distribution's build needs the host's.
    if same and "manylinux" in (ours.read_text("WHEEL") or "") and all(map(Path.is_dir, directories)):
        return directories
    return sorted(install_wheels(python, "numpy", [f"numpy<={ours.version}"]).glob("numpy*"))
