"""Installs Open MPI releases from conda-forge into the user's cache.

A release is chosen for the nodes' processor, which on Docker may not be the host's. Once installed, it needs
no network.
"""

import asyncio
import tempfile
from functools import partial
from pathlib import Path

from packaging.version import Version

from mpibed.support.errors import Skip, TestbedError
from mpibed.support.store import cached, location
from mpibed.support.text import notify
from mpibed.targets._real.forge import archives, channel, stock
from mpibed.targets._real.forge.catalogue import REAL_BUILDS

# The UCX that older builds need depends on the whole CUDA toolkit, so they go without.
_FIRST_WITH_UCX = Version("4.1.4")
# The oldest system that the nodes may be.
_SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def install_release(release: Version, machine: str) -> Path:
    """Return the prefix of a release for a processor, named as `uname -m` does."""
    if machine not in channel.PLATFORMS:
        raise Skip(f"conda-forge has no Open MPI for {machine}")
    name = f"openmpi/{release}-{machine}"

    def build(directory: Path) -> None:
        asyncio.run(_install(release, channel.PLATFORMS[machine], directory, location(name)))
        stock.make_stock(directory)

    return cached(name, f"Open MPI {release}", build, stock.damage)


async def _install(release: Version, platform: str, directory: Path, prefix: Path) -> None:
    import rattler
    from rattler import exceptions

    # Installed files are hard links into this cache, so whatever damaged one has damaged both.
    unpacked = rattler.PackageCacheLayer(location("openmpi/conda-packages"))
    checked = unpacked.with_validation_mode(rattler.ValidationMode.full())
    try:
        packages = await channel.from_any_address(partial(_download, release, platform))
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            packages = await archives.without_twins(packages, Path(scratch))
            await rattler.install(
                [await rattler.RepoDataRecord.from_package_archive(package) for package in packages],
                directory,
                alternative_target_prefix=prefix,
                package_cache=rattler.PackageCache.from_layers([checked]),
                platform=rattler.Subdir(platform),
                show_progress=False,
            )
    except exceptions.SolverError as error:
        cause = channel.without_credentials(str(error))
        raise Skip(f"conda-forge cannot supply Open MPI {release} for {platform}: {cause}") from None
    except (channel.ChannelUnreachable, exceptions.InstallerError, exceptions.IoError) as error:
        raise TestbedError(
            f"cannot install Open MPI {release} from conda-forge: {error}. "
            "Installing a release needs the network and room in the cache"
        ) from None


async def _download(release: Version, platform: str, address: str) -> list[Path]:
    import rattler

    client = rattler.Client.default_client()
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(at), rattler.BuildString("0")
        )
        for name, at in _SYSTEM.items()
    ]
    # One solve: adding ucx afterwards may replace Open MPI with another release.
    records = await rattler.solve(
        [address],
        [f"openmpi =={release} {REAL_BUILDS}", *(["ucx"] if release >= _FIRST_WITH_UCX else [])],
        gateway=rattler.Gateway(location("openmpi/conda-index"), client=client),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=system,
    )
    notify(f"Open MPI {release}: {len(records)} packages, {sum(r.size or 0 for r in records) >> 20} MiB")
    return await asyncio.gather(*(archives.download(client, record) for record in records))
