"""The user's directory under `exec`: copied into the nodes, and the command's changes copied back.

Only what the command changed is written or removed, so an edit made on the host meanwhile is kept.
"""

import hashlib
import os
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from docker.models.containers import Container

from mpibed.backends import agent
from mpibed.backends.docker import engine
from mpibed.backends.docker.archive import packed
from mpibed.case import limits
from mpibed.errors import UsageError
from mpibed.text import notify

_TOP = PurePosixPath(agent.HOME).name


def _check_size(directory: Path) -> None:
    size = count = 0
    for parent, folders, files in os.walk(directory):
        count += len(folders) + len(files)
        size += sum(os.lstat(os.path.join(parent, name)).st_size for name in files)
        if size > limits.COPY_BYTES or count > limits.COPY_FILES:
            raise UsageError(
                f"{directory} is too large to copy into the containers: the limit is "
                f"{limits.COPY_BYTES // limits.MIB} MiB and {limits.COPY_FILES:,} files. "
                "Run from a smaller directory, or use --backend namespaces"
            )


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    file = archive.extractfile(member)
    assert file
    return file.read()


def _states(archive: tarfile.TarFile) -> Iterator[tuple[tarfile.TarInfo, object]]:
    """Yield each file, link and directory with what tells whether it has changed."""
    for member in archive:
        if member.isfile() or member.islnk():
            yield member, (hashlib.sha256(_content(archive, member)).digest(), member.mode & 0o777)
        elif member.issym() or member.isdir():
            yield member, member.linkname


class Copy:
    def __init__(self, directory: Path) -> None:
        self._directory = directory.resolve()
        self._before: dict[str, object] = {}
        with engine.doing(f"copy {self._directory} to the nodes"):
            _check_size(self._directory)

    def send(self, container: Container, uid: int) -> None:
        def hand_over(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid = member.gid = uid
            return member

        with (
            engine.doing(f"copy {self._directory} to the nodes"),
            packed({_TOP: self._directory}, hand_over) as file,
        ):
            with tarfile.open(fileobj=file) as archive:
                self._before = {member.name: state for member, state in _states(archive)}
            file.seek(0)
            container.put_archive(agent.ROOT, file)

    def fetch(self, container: Container) -> None:
        with engine.doing(f"copy the results back to {self._directory}"), tempfile.TemporaryFile() as file:
            file.writelines(container.get_archive(agent.HOME)[0])
            file.seek(0)
            with tarfile.open(fileobj=file) as archive:
                after = {member.name: (member, state) for member, state in _states(archive)}
                for name in sorted(self._before.keys() - after.keys(), reverse=True):
                    self._remove(self._on_host(name))
                for name, (member, state) in after.items():
                    if self._before.get(name) != state:
                        self._restore(archive, member)

    def _on_host(self, name: str) -> Path:
        return self._directory / PurePosixPath(name).relative_to(_TOP)

    def _remove(self, path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            with suppress(OSError):  # it holds something that was never copied in
                path.rmdir()
        else:
            path.unlink(missing_ok=True)

    def _restore(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        path = self._on_host(member.name)
        if not path.parent.resolve().is_relative_to(self._directory):
            notify(f"not copying back {path}: it lies outside the directory")
            return
        self._remove(path)
        if member.isdir():
            path.mkdir(exist_ok=True)
        elif member.issym():
            path.symlink_to(member.linkname)
        else:
            path.write_bytes(_content(archive, member))
            path.chmod(member.mode & 0o777)
            os.utime(path, (member.mtime, member.mtime))
