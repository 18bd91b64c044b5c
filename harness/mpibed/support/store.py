"""Directories in the user's cache that are built once, and are either whole or absent.

An entry is built under another name and renamed, so an interrupted build is never used. A lock keeps
workers, and other runs, from building it twice; the kernel releases it if its holder dies. An entry that
was damaged afterwards is built again. `file_damage` and `first_damage` are cheap checks for that: each
returns what is wrong, or None.
"""

import fcntl
import functools
import os
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mpibed.support.errors import MpibedError, TestbedError
from mpibed.support.paths import cache_directory
from mpibed.support.text import notify

# Every entry's name starts with one of these.
_FOLDERS = ("runtime", "openmpi", "mpich", "conda", "packages", "slurm", "stand-ins", "wheels", "last-failed")
_IN_USE = "in-use.lock"
_USE_LOCKS = "in-use"  # a folder with such a lock for each entry

_sound: set[Path] = set()

_ELF_HEADER_BYTES = 64
_ELF64 = b"\x7fELF\x02"
_BYTE_ORDERS = {b"\x01": "<", b"\x02": ">"}


def location(name: str) -> Path:
    return cache_directory() / name


def cached(
    name: str,
    what: str,
    build: Callable[[Path], None],
    damage: Callable[[Path], str | None] = lambda _: None,
    *,
    quick: bool = False,
) -> Path:
    """Return an entry's directory, after having `build` fill an empty one if there is no sound one yet.

    `damage` says what is wrong with an entry. A process stops asking once the entry has been sound. A
    `quick` build takes only seconds, so the user is not told of it.
    """
    entry = location(name)
    try:
        _mark_in_use(location(_IN_USE))
        with suppress(OSError):  # nobody can remove an entry of a cache that is read-only
            _mark_in_use(_use_lock(entry))
        is_ready = entry.is_dir() and (entry in _sound or not damage(entry))
        if not is_ready:
            # Look again under the lock: another worker may have built or repaired it meanwhile.
            with _locked(name, what, quick):
                if not entry.is_dir():
                    if not quick:
                        notify(f"installing {what} into {entry}")
                    _build_whole(entry, build)
                elif problem := damage(entry):
                    _repair(entry, f"the cache's copy of {what} is damaged: {problem}", build)
    except OSError as error:
        raise TestbedError(f"cannot install {what}: {error}. MPIBED_CACHE selects another cache") from None
    _sound.add(entry)
    return entry


@contextmanager
def _locked(name: str, what: str, quick: bool = False) -> Iterator[None]:
    location(name).parent.mkdir(parents=True, exist_ok=True)
    with location(f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not quick:
                notify(f"waiting for another worker to install {what}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _repair(entry: Path, problem: str, build: Callable[[Path], None]) -> None:
    notify(f"{problem}; installing it again")
    try:
        _build_whole(entry, build)
    except MpibedError as error:
        raise TestbedError(f"{problem}, and installing it again failed: {error}") from None


def _build_whole(entry: Path, build: Callable[[Path], None]) -> None:
    stem = f"{entry.name}.partial-"
    for abandoned in entry.parent.glob(f"{stem}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # The name is new each time, because a child of a killed build may still be writing to the old one.
    with tempfile.TemporaryDirectory(prefix=stem, dir=entry.parent, ignore_cleanup_errors=True) as partial:
        content = Path(partial, "content")
        content.mkdir()
        build(content)
        if os.path.lexists(entry):
            entry.rename(Path(partial, "damaged"))
        content.rename(entry)


@functools.cache
def _mark_in_use(lock: Path) -> None:
    """Take a shared lock that makes a removal refuse. It is left open, and so ends with the process."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(lock, os.O_RDONLY | os.O_CREAT, 0o644), fcntl.LOCK_SH)


def _use_lock(entry: Path) -> Path:
    return location(_USE_LOCKS) / f"{entry.parent.name}-{entry.name}.lock"


def remove(entry: Path, what: str) -> None:
    """Remove one entry, unless a live run uses it."""
    try:
        _use_lock(entry).parent.mkdir(exist_ok=True)
        with _use_lock(entry).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # It moves aside first, so that an interruption does not leave it half removed.
            with tempfile.TemporaryDirectory(prefix=f"{entry.name}.partial-", dir=entry.parent) as aside:
                entry.rename(Path(aside, "removed"))
    except BlockingIOError:
        raise TestbedError(f"a run is using {what}. Try again when it has ended") from None
    except OSError as error:
        raise TestbedError(f"cannot remove {what}: {error}") from None


def remove_all() -> list[str] | None:
    """Remove every entry and return the folders that went, or None if a live run uses the cache."""
    folders = [location(name) for name in _FOLDERS if location(name).is_dir()]
    if not folders:
        return []
    with location(_IN_USE).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        for folder in folders:
            # Entries move aside first, so that an interruption leaves none half removed.
            aside = Path(tempfile.mkdtemp(dir=folder))
            for entry in [entry for entry in folder.iterdir() if entry != aside]:
                entry.rename(aside / entry.name)
            shutil.rmtree(folder)
        shutil.rmtree(location(_USE_LOCKS), ignore_errors=True)
    return [str(folder) for folder in folders]


def file_damage(path: Path, size: int) -> str | None:
    """Check a file whose size is on record."""
    if not path.is_file():
        return f"{path} is missing"
    found = path.stat().st_size
    return None if found == size else f"{path} has {found} bytes, not {size}"


def first_damage(programs: Iterable[Path]) -> str | None:
    """Check programs and libraries whose sizes are not on record, by what their ELF headers say."""
    for path in programs:
        if not path.is_file():
            return f"{path} is missing"
        if path.stat().st_size < _least_size(path):
            return f"{path} is cut short"
    return None


def _least_size(path: Path) -> int:
    """Return where an ELF file's table of sections ends, which linkers put last."""
    with path.open("rb") as file:
        header = file.read(_ELF_HEADER_BYTES)
    if not _ELF64.startswith(header[: len(_ELF64)]):
        return 1  # a script
    if len(header) < _ELF_HEADER_BYTES:
        return _ELF_HEADER_BYTES
    # The fields e_shoff, e_shentsize and e_shnum of elf(5).
    start, size, count = struct.unpack_from(_BYTE_ORDERS.get(header[5:6], "=") + "Q10xHH", header, 40)
    return int(start + size * count)
