"""The user's directory under `exec`: copied into the nodes, with what its links lead to, and fetched again.

The module `copy_back` applies the command's changes to the host.
"""

import os
import stat
import tarfile
import tempfile
from collections import deque
from contextlib import ExitStack
from pathlib import Path

from docker.models.containers import Container

from mpibed.backends.base import agent
from mpibed.backends.docker import engine
from mpibed.backends.docker.copy_back import (
    OUTSIDE,
    WITNESSES,
    FileTree,
    Places,
    Sent,
    copy_back,
    is_the_nodes_own,
)
from mpibed.support import limits
from mpibed.support.errors import UsageError


class Copy:
    def __init__(self, directory: Path) -> None:
        self._directory = directory.resolve()
        self._places = Places(self._directory)
        self._paths: dict[Path, str | None] = {}  # for a link, its text in the nodes
        self._bytes = 0
        self._sent = Sent({}, {}, {})
        with engine.doing(f"copy {self._directory} to the nodes"):
            self._survey()

    def send(self, container: Container, uid: int) -> None:
        with engine.doing(f"copy {self._directory} to the nodes"), tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for path in sorted(self._paths):
                    self._pack(archive, path, uid)
            file.seek(0)
            with tarfile.open(fileobj=file) as archive:
                self._sent.states.update(FileTree([archive]).states)
            file.seek(0)
            container.put_archive(agent.ROOT, file)

    def fetch(self, container: Container) -> None:
        with engine.doing(f"copy the results back to {self._directory}"), ExitStack() as stack:
            archives = []
            for top in sorted({name.partition("/")[0] for name in self._sent.states}):
                file = stack.enter_context(tempfile.TemporaryFile())
                file.writelines(container.get_archive(f"{agent.ROOT}/{top}")[0])
                file.seek(0)
                archives.append(stack.enter_context(tarfile.open(fileobj=file)))
            copy_back(self._places, self._sent, FileTree(archives))

    def _survey(self) -> None:
        """List what is to be copied, and refuse it as soon as it is too much. Nothing is read."""
        # Each entry is a path, and the link in the user's directory that led to it, if one did.
        pending: deque[tuple[Path, Path | None]] = deque([(self._directory, None)])
        while pending:
            path, via = pending.popleft()
            if path in self._paths:
                continue
            self._paths[path] = None
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                pending.extendleft((child, via) for child in path.iterdir())
            elif stat.S_ISREG(status.st_mode):
                self._bytes += status.st_size
            elif stat.S_ISLNK(status.st_mode) and (target := self._destination(path)):
                self._paths[path] = f"{agent.ROOT}/{self._places.name_of(target)}"
                if not target.is_relative_to(self._directory):
                    self._places.outside.add(target)
                    pending.append((target, via or path))
            if self._bytes > limits.COPY_BYTES or len(self._paths) > limits.COPY_FILES + 1:
                linked = f", with what the link {via} leads to," if via else ""
                raise UsageError(
                    f"{self._directory}{linked} is too large to copy into the containers: the limit is "
                    f"{limits.COPY_BYTES // limits.MIB} MiB and {limits.COPY_FILES:,} files. "
                    "Run from a smaller directory, or use --backend namespaces"
                )

    def _destination(self, link: Path) -> Path | None:
        """Return the file or folder that a link leads to, if its own text would not reach it in the nodes."""
        text = os.readlink(link)
        named = Path(os.path.normpath(link.parent / text))
        target = Path(os.path.realpath(link))
        inside = link.is_relative_to(self._directory) and named.is_relative_to(self._directory)
        if inside and text == os.path.relpath(named, link.parent):
            return None
        if target.is_relative_to(self._directory):
            return target
        copyable = (os.path.isfile(target) or os.path.isdir(target)) and os.access(target, os.R_OK)
        return target if copyable and not is_the_nodes_own(named) else None

    def _pack(self, archive: tarfile.TarFile, path: Path, uid: int) -> None:
        name = self._places.name_of(path)
        member = archive.gettarinfo(path, name)
        if member is None or member.ischr() or member.isblk():
            return
        member.uid = member.gid = uid
        member.uname = member.gname = ""
        if member.issym():
            self._sent.link_texts[name] = member.linkname
            member.linkname = self._paths[path] or member.linkname
            engine.anchor_link(member)
        if not member.isreg():
            archive.addfile(member)
        else:
            with open(path, "rb") as file:
                archive.addfile(member, file)
        if (member.isreg() or member.islnk()) and path.stat().st_nlink > 1:
            self._sent.witnesses[name] = f"{WITNESSES}/{len(self._sent.witnesses)}"
            archive.addfile(_link(member, self._sent.witnesses[name], tarfile.LNKTYPE, name))
        # If a link leads to a folder above the directory, that folder's copy gets a link back to the home.
        if path == self._directory and any(map(path.is_relative_to, self._places.outside)):
            archive.addfile(_link(member, f"{OUTSIDE}{path}", tarfile.SYMTYPE, agent.HOME))


def _link(like: tarfile.TarInfo, name: str, kind: bytes, target: str) -> tarfile.TarInfo:
    link = tarfile.TarInfo(name)
    link.type, link.linkname = kind, target
    link.mode, link.uid, link.gid, link.mtime = like.mode, like.uid, like.gid, like.mtime
    return link
