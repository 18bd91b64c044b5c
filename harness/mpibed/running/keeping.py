"""`--keep`: saves what an attempt leaves on its nodes, into a new folder.

Everything comes through one archive for each folder, which a node makes and which is not trusted: only
folders, regular files and links that stay inside are made of it, and no file is ever opened a second time.
"""

import mmap
import os
import re
import struct
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from mpibed.backends.base import Nodes, Stream
from mpibed.results.evidence import Evidence
from mpibed.results.stacks import describe, masked_stack
from mpibed.running.capture import Capture
from mpibed.running.stacks import StackWatch
from mpibed.running.stacks.choosing import CRASH_SIGNALS, signal_of
from mpibed.running.stacks.library import folder_of, on_node_command
from mpibed.running.stacks.merging import merged
from mpibed.support import limits
from mpibed.support.errors import TestbedError
from mpibed.support.output_files import KEPT_MARK

_SECONDS = 600
_BLOCK = 1 << 16
_NAMED = 5
_RANK_OUTPUT = re.compile(r"(?P<job>[^.].*)\.(?P<rank>\d+)\.(?P<stream>stdout|stderr)")
_NO_CORE = (
    "No core file could be had. The kernel's core_pattern or `ulimit -Hc` keeps the kernel from writing one "
    "here, and gdb, which would make it instead, is missing or may not attach"
)

Namer = Callable[[tarfile.TarInfo], str | None]


def keep(folder: Path, nodes: Nodes, capture: Capture, evidence: Evidence, watch: StackWatch) -> list[str]:
    """Save the attempt, whose processes have all ended. Return what the user should know of it."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(0o700)  # core files and working files may hold what `--env` passed
        (folder / ".gitignore").write_text("*\n")
        (folder / KEPT_MARK).touch()
        streams: tuple[Stream, ...] = ("stdout", "stderr")
        for stream in streams:
            with open(folder / stream, "xb") as file:
                capture.copy(stream, file)
        notes = [*_files(folder, nodes), *_ranks(folder, nodes), *_cores(folder, nodes, watch, evidence)]
        for path in (folder / "stdout", folder / "stderr", *folder.glob("ranks/**/*.std*")):
            _mask(path, evidence.secrets)
        stacks = [masked_stack(each, evidence.secrets) for each in merged(evidence.stacks)]
        if stacks:
            (folder / "stacks.txt").write_text(f"{describe(stacks)}\n", errors="replace")
    except (OSError, tarfile.TarError) as error:
        raise TestbedError(f"cannot keep the run in {folder}: {error}") from None
    return notes


def _files(folder: Path, nodes: Nodes) -> Iterator[str]:
    (folder / "files").mkdir()
    with _archive(nodes, nodes.home) as (archive, whole):
        left = _unpack(archive, folder / "files", lambda member: member.name, nodes.home)
    if left:
        more = f" and {len(left) - _NAMED} more" if len(left) > _NAMED else ""
        yield f"Not kept, being links that lead out or no readable files: {', '.join(left[:_NAMED])}{more}."
    if not whole:
        yield f"Only the first {limits.KEEP_BYTES // limits.MIB:,} MiB of the working files were kept."


def _ranks(folder: Path, nodes: Nodes) -> Iterator[str]:
    with _archive(nodes, folder_of(nodes) / "output") as (archive, whole):
        members = _members(archive)
        outputs = {each.name: match for each in members if (match := _RANK_OUTPUT.fullmatch(each.name))}
        by_age = sorted((each for each in members if each.name in outputs), key=lambda each: each.mtime)
        jobs = list(dict.fromkeys(outputs[each.name]["job"] for each in by_age))

        def name(member: tarfile.TarInfo) -> str | None:
            if not (match := outputs.get(member.name)):
                return None
            job = f"job{jobs.index(match['job']) + 1}/" if len(jobs) > 1 else ""
            return f"ranks/{job}{match['rank']}.{match['stream']}"

        _unpack(archive, folder, name)
    if not whole or any(each.name == "cut" for each in members):
        yield "The output by rank is cut short, because the nodes' disk was nearly full."


def _cores(folder: Path, nodes: Nodes, watch: StackWatch, evidence: Evidence) -> Iterator[str]:
    crashed = [record for record in watch.crashed if signal_of(record) in CRASH_SIGNALS]
    if not crashed:
        if evidence.signals.intersection(CRASH_SIGNALS):
            yield "No core file could be had, for the same reason as no stack."
        return
    names = {
        f"{each.hostname}.{each.pid}": f"cores/core.{'' if each.rank is None else f'rank{each.rank}.'}"
        f"{each.node}.{each.pid}"
        for each in crashed
    }

    def name(member: tarfile.TarInfo) -> str | None:
        return names.get(member.name.partition("/")[0]) if member.isreg() and member.size else None

    with _archive(nodes, folder_of(nodes) / "cores") as (archive, _):
        _unpack(archive, folder, name)
    cores = sorted(folder.glob("cores/*"))
    if not cores:
        yield f"{_NO_CORE}."
    elif len(cores) < len(names):
        yield f"Only {len(cores)} of the {len(names)} processes that crashed have a core file."
    yield from (f"{each.name} is cut short for lack of room on the nodes." for each in filter(_is_cut, cores))


def _is_cut(core: Path) -> bool:
    """Whether the last segment that an ELF file's headers name lies beyond its end."""
    with core.open("rb") as file:
        try:
            table, count = struct.unpack("=32xQ16xH6x", file.read(64))
            file.seek(table)
            segments = list(struct.iter_unpack("=8xQ16xQ16x", file.read(56 * count)))
        except struct.error:
            return True
    return not segments or max(map(sum, segments)) > core.stat().st_size


@contextmanager
def _archive(nodes: Nodes, directory: PurePosixPath) -> Iterator[tuple[tarfile.TarFile, bool]]:
    """Yield a folder of the nodes as an archive, and whether that is whole. Files stay sparse in it."""
    complaint = bytearray()
    with tempfile.TemporaryFile() as file:

        def take(stream: Stream, data: bytes) -> None:
            if stream == "stderr":
                complaint.extend(data)
            elif file.tell() <= limits.KEEP_BYTES:
                _write_sparse(file, data)

        command = nodes.start(nodes.cluster.nodes[0].name, on_node_command(nodes, "pack", directory), take)
        status = None
        for _ in range(_SECONDS):
            if (status := command.wait(1)) is not None or file.tell() > limits.KEEP_BYTES:
                break
        whole = file.tell() <= limits.KEEP_BYTES
        if not whole:
            nodes.kill()
        elif status != 0:
            raise OSError(
                complaint.decode(errors="replace").strip().rpartition("\n")[2] or "it took too long"
            )
        file.truncate()
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            yield archive, whole


def _members(archive: tarfile.TarFile) -> list[tarfile.TarInfo]:
    """List an archive that may be cut short."""
    members = []
    try:
        for member in archive:
            members.append(member)
    except tarfile.ReadError:
        del members[-1:]
    return members


def _unpack(archive: tarfile.TarFile, top: Path, name: Namer, home: PurePosixPath | None = None) -> list[str]:
    """Make the members that get a name, and return the names of those that cannot be made."""
    left, links = [], {}
    for member in _members(archive):
        if not (relative := name(member)):
            continue
        path = top / relative
        if relative.startswith("/") or ".." in PurePosixPath(relative).parts:
            left.append(relative)
        elif member.issym():
            links[path] = member.linkname
        elif member.isdir():
            path.mkdir(parents=True, exist_ok=True)
        elif member.isreg() and not os.path.lexists(path):  # a Mac takes some different names for one
            _make_file(archive, member, path)
        else:
            left.append(relative)
    # Links come last, so that nothing is written through one.
    return left + _make_links(links, top, home)


def _make_file(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = archive.extractfile(member)
    assert source
    with open(path, "xb") as file:
        while data := source.read(_BLOCK):
            _write_sparse(file, data)
        file.truncate()
    path.chmod(member.mode & 0o755 | 0o600)


def _make_links(links: dict[Path, str], top: Path, home: PurePosixPath | None) -> list[str]:
    made = []
    for path, text in links.items():
        if home and PurePosixPath(text).is_relative_to(home):
            text = os.path.relpath(top / PurePosixPath(text).relative_to(home), path.parent)
        if not os.path.lexists(path) and os.path.isdir(path.parent) and _is_inside(path.parent, top):
            path.symlink_to(text)
            made.append(path)
    # Where a link leads depends on the other links, so each is judged once all are there.
    leaving = [path for path in made if not _is_inside(path, top)]
    for path in leaving:
        path.unlink()
    return [str(path.relative_to(top)) for path in links if path in leaving or path not in made]


def _is_inside(path: Path, top: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(top))


def _write_sparse(file: IO[bytes], data: bytes) -> None:
    """A core file is mostly zeros. Whoever calls this must `truncate` the file at the end."""
    if data.count(0) == len(data):
        file.seek(len(data), os.SEEK_CUR)
    else:
        file.write(data)


def _mask(path: Path, secrets: tuple[str, ...]) -> None:
    if not secrets or not path.stat().st_size:
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for secret in map(os.fsencode, secrets):
            at = 0
            while (at := data.find(secret, at)) >= 0:
                data[at : at + len(secret)] = b"*" * len(secret)
                at += len(secret)
