"""Which releases can be installed. The channel is asked at most once a day."""

import asyncio
import functools
import hashlib
import os
import platform
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from packaging.version import InvalidVersion, Version

from mpibed.support.store import location
from mpibed.support.text import notify
from mpibed.targets._real.forge import channel

OLDEST = Version("4.0.0")
# These are known to run. They stand in for the channel's answer until there has been one.
RELEASES = tuple(
    Version(release)
    for release in (
        *("4.0.1", "4.0.2", "4.0.3", "4.0.4", "4.0.5"),
        *("4.1.1", "4.1.2", "4.1.3", "4.1.4", "4.1.5", "4.1.6"),
        *("5.0.0", "5.0.2", "5.0.3", "5.0.5", "5.0.6", "5.0.7", "5.0.8", "5.0.10", "5.0.11"),
    )
)
# The build strings of real builds. The others are empty packages that stand for a system's own Open MPI.
REAL_BUILDS = "h*"

_FRESH_SECONDS = 24 * 60 * 60
_PATIENCE_SECONDS = 30


def available_releases() -> list[Version]:
    """Return the releases that are installed or can be, in order."""
    # The best that can be had: a recent answer, a new one, an old one, or the built-in list.
    listed = _remembered(_FRESH_SECONDS) or _ask(_memory()) or _remembered(float("inf")) or RELEASES
    return sorted({*listed, *_installed()})


def is_known_to_lack(release: Version) -> bool:
    """Say whether the channel has no build of a release. If it cannot be asked, that is not known."""
    if release in {*RELEASES, *_installed(), *_remembered(_FRESH_SECONDS)}:
        return False
    listed = _ask(_memory())
    return bool(listed) and release not in listed


def _installed() -> list[Version]:
    entries = (entry for machine in channel.PLATFORMS for entry in location("openmpi").glob(f"*-{machine}"))
    return _releases([entry.name.partition("-")[0] for entry in entries])


def _releases(texts: list[str]) -> list[Version]:
    releases = set()
    for text in texts:
        with suppress(InvalidVersion):
            releases.add(Version(text))
    return sorted(release for release in releases if release >= OLDEST)


def _platform() -> str:
    """Return the likely platform of the nodes, which are Linux even on a Mac."""
    return channel.PLATFORMS.get(platform.machine().replace("arm64", "aarch64"), "linux-64")


def _memory() -> Path:
    """Return the file that keeps the last answer of the user's mirror."""
    source = hashlib.sha256(repr(channel.addresses()).encode()).hexdigest()[:12]
    return location(f"openmpi/releases-{source}-{_platform()}.json")


def _remembered(seconds: float) -> list[Version]:
    memory = _memory()
    with suppress(OSError, msgspec.DecodeError):
        if time.time() - memory.stat().st_mtime < seconds:
            return _releases(msgspec.json.decode(memory.read_bytes(), type=list[str]))
    return []


@functools.cache
def _ask(memory: Path) -> list[Version]:
    try:
        versions = asyncio.run(channel.from_any_address(_query))
    except channel.ChannelUnreachable as error:
        notify(f"cannot ask conda-forge for its releases, so new ones may be missing: {error}")
        return []
    with suppress(OSError):  # a cache that is read-only still serves
        partial = memory.with_suffix(f".{os.getpid()}")
        memory.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(msgspec.json.encode(versions))
        partial.replace(memory)
    return _releases(versions)


async def _query(address: str) -> list[str]:
    import rattler

    gateway = rattler.Gateway(location("openmpi/conda-index"), client=rattler.Client.default_client())
    query = gateway.query([address], [rattler.Subdir(_platform())], [f"openmpi * {REAL_BUILDS}"], False)
    found = await asyncio.wait_for(query, _PATIENCE_SECONDS)
    if not any(found):
        raise ConnectionError("it lists no Open MPI")
    return sorted({str(record.version) for records in found for record in records})
