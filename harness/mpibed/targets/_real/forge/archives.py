"""Downloads packages, and takes out the files whose names differ from others' only in case.

A Mac's file system would unpack mpiCC over mpicc. Repacking is slow, so it is done only on such a system.
"""

from __future__ import annotations

import hashlib
import io
import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlparse

from mpibed.support.store import location

if TYPE_CHECKING:
    from rattler import Client, RepoDataRecord

FOLDER = "openmpi/conda-archives"


async def download(client: Client, record: RepoDataRecord) -> Path:
    """Return a package's archive in the cache, with the checksum that the channel's index gives."""
    from rattler.package_streaming import download_to_path

    archive = location(FOLDER) / record.subdir / Path(record.file_name).name
    if archive.is_file() and _matches(archive, record):
        return archive
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        partial = Path(folder, archive.name)
        try:
            if (address := urlparse(record.url)).scheme == "file":  # a mirror on a shared file system
                shutil.copyfile(unquote(address.path), partial)
            else:
                await download_to_path(client, record.url, partial)
        except (OSError, RuntimeError) as error:
            raise ConnectionError(f"cannot download {archive.name}: {error}") from None
        if not _matches(partial, record):
            raise ConnectionError(f"{archive.name} arrived with the wrong checksum")
        return partial.replace(archive)


def _matches(archive: Path, record: RepoDataRecord) -> bool:
    algorithm, expected = ("sha256", record.sha256) if record.sha256 else ("md5", record.md5)
    with archive.open("rb") as file:
        return expected in (None, hashlib.file_digest(file, algorithm).digest())


async def without_twins(archives: Sequence[Path], scratch: Path) -> list[Path]:
    """Return the archives. One that holds a twin is replaced by a copy in `scratch` that does not."""
    from rattler.package_streaming import PackageArchive

    if not _ignores_case(scratch):
        return list(archives)
    contents = {}
    for archive in archives:
        listing = await (await PackageArchive.from_path(archive)).paths_json()
        contents[archive] = {str(entry.relative_path) for entry in listing.paths}
    twins = _twins(name for names in contents.values() for name in names)
    return [await _repack(each, twins, scratch) if twins & contents[each] else each for each in archives]


def _ignores_case(folder: Path) -> bool:
    (folder / "case").touch()
    return (folder / "CASE").exists()


def _twins(names: Iterable[str]) -> set[str]:
    """Return the files to leave out. Of two spellings of a file or folder, the one in lower case stays."""
    spellings: dict[str, str] = {}
    twins = set()
    for name in sorted(names, key=str.swapcase):  # lower case sorts first, and the first spelling wins
        steps = [*map(str, reversed(PurePosixPath(name).parents)), name]
        if any(spellings.setdefault(step.casefold(), step) != step for step in steps):
            twins.add(name)
    return twins


async def _repack(archive: Path, twins: set[str], scratch: Path) -> Path:
    from rattler.package_streaming import PackageArchive

    package = await PackageArchive.from_path(archive)
    info = await package.read_files(["info/index.json", "info/paths.json"])
    listing = json.loads(info["info/paths.json"] or b"")
    listing["paths"] = [entry for entry in listing["paths"] if entry["_path"] not in twins]
    info["info/paths.json"] = json.dumps(listing).encode()
    copy = scratch / f"{archive.name.removesuffix('.conda').removesuffix('.tar.bz2')}.tar.bz2"
    with tarfile.open(copy, "w:bz2", compresslevel=1) as output:
        for name, data in info.items():
            _add_file(output, name, data or b"")
        async for entry in package.stream("pkg"):
            if entry.name in twins or entry.name.startswith("info/"):
                continue
            if entry.is_file:
                _add_file(output, entry.name, await entry.read())
            elif entry.link_target:
                link = tarfile.TarInfo(entry.name)
                link.type = tarfile.SYMTYPE if entry.is_symlink else tarfile.LNKTYPE
                link.linkname = entry.link_target
                output.addfile(link)
    return copy


def _add_file(output: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(data)
    member.mode = 0o755 if data.startswith((b"\x7fELF", b"#!")) else 0o644  # the stream tells no modes
    output.addfile(member, io.BytesIO(data))
