"""Applies to the host what the command of `exec` changed in the nodes, and loses nothing of either side.

Three states of each file are compared: as it was sent, as the command left it, and as the host has it now.

1. What the command changed is written. If the host's file has changed too, or a file is to become a folder or
   the reverse, the command's version is written beside it, as NAME.from-job.
2. What the command removed is removed, but only if the host still has it as it was sent.
3. Each NAME.from-job moves into its place, if step 2 has freed that.

A *name* here is a path from the cluster's root, as in the archives. A *path* is the host's.
"""

import errno
import hashlib
import itertools
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from mpibed.backends.base import agent
from mpibed.support.errors import TestbedError
from mpibed.support.output_files import draft_beside, inherit
from mpibed.support.text import notify

_BESIDE = ".from-job"
_PERMISSIONS = 0o777

HOME = PurePosixPath(agent.HOME).name
OUTSIDE = "host/files"  # what links lead to, each under its full path on the host
WITNESSES = "host/links"


def is_the_nodes_own(path: Path) -> bool:
    """Whether a path means something else to each process or machine, as /dev/stdout does."""
    return path.parts[1:2] in (("dev",), ("proc",), ("sys",)) and not path.is_relative_to("/dev/shm")


class Places:
    """Translates between the host's paths and the names of their copies in the nodes."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.outside: set[Path] = set()  # the files and folders that were copied because links lead to them

    def name_of(self, path: Path) -> str:
        if path.is_relative_to(self.directory):
            return str(PurePosixPath(HOME, path.relative_to(self.directory)))
        return str(PurePosixPath(f"{OUTSIDE}{path}"))

    def path_of(self, name: str) -> Path | None:
        """Return the host's path for a name, unless it lies beyond what was copied."""
        place = PurePosixPath(os.path.normpath(name))
        if place.is_relative_to(HOME):
            return self.directory / place.relative_to(HOME)
        if not place.is_relative_to(OUTSIDE):
            return None
        path = Path("/", place.relative_to(OUTSIDE))
        copied = not self.outside.isdisjoint([path, *path.parents])
        return path if copied and not path.is_relative_to(self.directory) else None

    def link_text(self, text: str) -> str:
        """Translate a link that the command made, if it names a copy by its full path."""
        if not text.startswith(f"{agent.ROOT}/"):
            return text
        return str(self.path_of(text.removeprefix(f"{agent.ROOT}/")) or text)


class Content(NamedTuple):
    kind: str  # "file", "link", "folder" or "other"
    value: str = ""  # a file's digest, or a link's text


_FOLDER = Content("folder")


class FileState(NamedTuple):
    content: Content
    mode: int


class Sent(NamedTuple):
    """What went to the nodes, by name."""

    states: dict[str, FileState]
    link_texts: dict[str, str]  # as on the host
    # For each file that has several hard links on the host, the name of an extra hard link in the nodes.
    # This witness changes if the command writes into the file, and not if the command replaces the file. Only
    # in the first case must the host's other links show the change.
    witnesses: dict[str, str]


class FileTree:
    """The files, links and folders in some archives."""

    def __init__(self, archives: Iterable[tarfile.TarFile]) -> None:
        self.states: dict[str, FileState] = {}
        self.members: dict[str, tuple[tarfile.TarFile, tarfile.TarInfo]] = {}  # hard links share theirs
        for archive in archives:
            for member in archive:
                name, mode = member.name, member.mode & _PERMISSIONS
                self.members[name] = self.members[member.linkname] if member.islnk() else (archive, member)
                if member.islnk() and member.linkname in self.states:
                    self.states[name] = self.states[member.linkname]
                elif member.isreg():
                    self.states[name] = FileState(_file_content(self.open(name)), mode)
                elif member.issym():
                    self.states[name] = FileState(Content("link", member.linkname), 0)
                elif member.isdir():
                    self.states[name] = FileState(_FOLDER, mode)

    def open(self, name: str) -> IO[bytes]:
        archive, member = self.members[name]
        file = archive.extractfile(member)
        assert file
        return file


def copy_back(places: Places, sent: Sent, after: FileTree) -> None:
    _Merge(places, sent, after).apply()


class _Merge:
    def __init__(self, places: Places, sent: Sent, after: FileTree) -> None:
        self._places, self._sent, self._after = places, sent, after
        self._beside: dict[Path, Path] = {}  # path -> its NAME.from-job
        self._folder_modes: dict[Path, int] = {}  # set last, since a mode may forbid writing in the folder
        self._unwritten: dict[str, str] = {}  # name -> why it could not be written
        # These two find a file on the host that a new hard link can share.
        self._written: dict[tarfile.TarInfo, Path] = {}
        self._unchanged = {
            after.members[name][1]: name
            for name, state in after.states.items()
            if sent.states.get(name) == state and places.path_of(name)
        }

    def apply(self) -> None:
        for name, state in sorted(self._after.states.items()):
            if state != self._sent.states.get(name) and (path := self._places.path_of(name)):
                try:
                    self._bring(name, self._redirected(path))
                except OSError as error:
                    self._unwritten[name] = f"{path}: {error.strerror}"
        if not self._unwritten:  # what looks removed may have moved to a name that could not be written
            for name in sorted(self._sent.states, reverse=True):
                self._remove_if_gone(name)
        for folder, mode in reversed(self._folder_modes.items()):
            with suppress(OSError):
                _set_permissions(folder, mode)
        for path, beside in reversed(self._beside.items()):
            _settle(path, beside)
        if self._unwritten:
            self._rescue()

    def _redirected(self, path: Path) -> Path:
        """Return where to write a path. If its folder was written as NAME.from-job, it goes in there."""
        for parent in path.parents:
            if parent in self._beside:
                return self._beside[parent] / path.relative_to(parent)
        return path

    def _as_sent(self, name: str) -> Content | None:
        """Return what the host had under a name when it was sent."""
        if name in self._sent.link_texts:
            return Content("link", self._sent.link_texts[name])
        return self._sent.states[name].content if name in self._sent.states else None

    def _bring(self, name: str, path: Path) -> None:
        """Bring one new or changed file, link or folder to the host."""
        if not _is_direct(path):
            raise OSError(errno.ENOTDIR, "its folder has become a link")
        before, after, host = self._sent.states.get(name), self._after.states[name], _on_host(path)
        if host == after.content == _FOLDER:
            self._folder_modes[path] = after.mode
        elif before and before.content == after.content:  # only the mode has changed
            if host and host.kind == after.content.kind:
                _set_permissions(path, after.mode)
        elif host is None:
            if before:
                notify(f"{path} was removed here while the command changed it; it is back, as changed")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._create(name, path)
        elif host == self._as_sent(name) and _FOLDER not in (host, after.content):
            self._replace(name, path, host)
        else:
            beside = _unused_name(path)
            self._create(name, beside)
            self._beside[path] = beside

    def _create(self, name: str, path: Path) -> None:
        state = self._after.states[name]
        if state.content == _FOLDER:
            path.mkdir()
            self._folder_modes[path] = state.mode
            return
        with draft_beside(path) as draft:
            self._draft(name, draft)
            draft.replace(path)
        self._written[self._after.members[name][1]] = path

    def _replace(self, name: str, path: Path, host: Content) -> None:
        before, after, old = self._sent.states[name], self._after.states[name], path.lstat()
        if host.kind != "file" or after.content.kind != "file":
            self._create(name, path)
            return
        with draft_beside(path) as draft:
            linked = self._draft(name, draft)
            if not linked:
                inherit(draft, old)
            new = draft.stat()
            witness_changed_too = self._after.states.get(self._sent.witnesses.get(name, "")) == after
            would_change_owner = (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid) and not linked
            if witness_changed_too or (would_change_owner and os.access(path, os.W_OK)):
                # Write into the old file. A new one would lose the other hard links, or the owner.
                with self._after.open(name) as source, open(path, "r+b") as file:
                    shutil.copyfileobj(source, file)
                    file.truncate()
            else:
                draft.replace(path)
        if before.mode != after.mode:
            _set_permissions(path, after.mode)
        self._written[self._after.members[name][1]] = path

    def _draft(self, name: str, draft: Path) -> bool:
        """Make a file or a link, and tell whether it is a hard link to one that the host already has."""
        state, member = self._after.states[name], self._after.members[name][1]
        if state.content.kind == "link":
            draft.symlink_to(self._places.link_text(state.content.value))
            return False
        twin = self._written.get(member) or self._places.path_of(self._unchanged.get(member, ""))
        with suppress(OSError):  # not every file system has hard links
            if twin and _on_host(twin) == state.content:
                os.link(twin, draft)
                return True
        with self._after.open(name) as source, open(draft, "xb") as file:
            draft.chmod(0o600)
            shutil.copyfileobj(source, file)
        draft.chmod(state.mode)
        os.utime(draft, (member.mtime, member.mtime))
        return False

    def _remove_if_gone(self, name: str) -> None:
        """Remove what the command removed, or what stands in the way of a NAME.from-job."""
        path, after = self._places.path_of(name), self._after.states.get(name)
        if not path or not _is_direct(path):
            return
        as_sent = self._as_sent(name)
        is_replaced = after and path in self._beside and after.content != as_sent
        if after and not is_replaced:
            return
        try:
            host = _on_host(path)
            if host == as_sent == _FOLDER:
                path.rmdir()
            elif host == as_sent:
                path.unlink()
            elif host and not after:
                notify(f"keeping {path}: the command removed it, but it was changed here meanwhile")
        except OSError as error:
            # Where a NAME.from-job is involved, `_settle` tells the user.
            if path not in self._beside and path not in {each.parent for each in self._beside}:
                notify(f"keeping {path}, which the command removed: {error.strerror}")

    def _rescue(self) -> None:
        """Keep the files that could not be written, since the nodes are about to be emptied."""
        folder = Path(tempfile.mkdtemp(prefix="mpibed-from-job-"))
        with suppress(OSError):
            for name in self._unwritten:
                if self._after.states[name].content.kind == "file":
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with self._after.open(name) as source, open(folder / name, "xb") as file:
                        shutil.copyfileobj(source, file)
        first, *others = self._unwritten.values()
        more = f" (and {len(others):,} more)" if others else ""
        raise TestbedError(
            f"cannot copy back {first}{more}. Nothing was removed; look for the command's files in {folder}"
        )


def _settle(path: Path, beside: Path) -> None:
    """Move a NAME.from-job into its place, drop it if both versions are equal, or else tell the user."""
    host = _on_host(path)
    if host is None:
        beside.rename(path)
    elif host != _FOLDER and host == _on_host(beside):
        beside.unlink()
    else:
        notify(f"{path} was changed both here and by the command; the command's version is {beside}")


def _on_host(path: Path) -> Content | None:
    if not os.path.lexists(path):
        return None
    if path.is_symlink():
        return Content("link", os.readlink(path))
    if path.is_file():
        return _file_content(open(path, "rb"))
    return _FOLDER if path.is_dir() else Content("other")


def _file_content(file: IO[bytes]) -> Content:
    digest = hashlib.sha256()
    with file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return Content("file", digest.hexdigest())


def _is_direct(path: Path) -> bool:
    """Whether none of the path's folders is a link. One that has become a link would lead a write astray."""
    return os.path.realpath(path.parent) == str(path.parent)


def _set_permissions(path: Path, mode: int) -> None:
    path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_PERMISSIONS | mode)


def _unused_name(path: Path) -> Path:
    stem = os.fsdecode(os.fsencode(path.name)[:200])  # a name may have 255 bytes
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (path.with_name(f"{stem}{_BESIDE}{ending}") for ending in endings)
    return next(name for name in names if not os.path.lexists(name))
