"""Packs host directories for the engine, which takes files only as tar archives."""

import os
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def as_install(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Make a member root's and readable by all. The host's byte code is of no use to the nodes."""
    member.uid = member.gid = 0
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return None if member.name.endswith("/__pycache__") else member


def anchor_link(member: tarfile.TarInfo) -> None:
    """The engine refuses a link that climbs out of the archive, but takes an absolute one."""
    target = os.path.normpath(os.path.join(os.path.dirname(member.name), member.linkname))
    if member.issym() and target.split("/")[0] == "..":
        member.linkname = os.path.normpath(f"/{target}")


@contextmanager
def packed(directories: Mapping[str, Path]) -> Iterator[IO[bytes]]:
    """Yield an archive, at its start, that holds each directory under the name given for it."""

    def accept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        anchor_link(member)
        return as_install(member)

    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, directory in directories.items():
                archive.add(directory.resolve(), name, filter=accept)
        file.seek(0)
        yield file
