"""Installs Open MPI releases from conda-forge into the user's cache.

A release is chosen for the nodes' processor, which on Docker may not be the host's. Once installed, it needs
no network.
"""

import asyncio
from pathlib import Path

from packaging.version import Version

from mpibed.errors import Skip, TestbedError
from mpibed.store import cached, location
from mpibed.text import notify

# conda-forge has no build of the releases in between.
RELEASES = tuple(
    Version(release)
    for release in (
        *("4.0.5", "4.1.1", "4.1.2", "4.1.3", "4.1.4", "4.1.5", "4.1.6"),
        *("5.0.0", "5.0.2", "5.0.3", "5.0.5", "5.0.6", "5.0.7", "5.0.8", "5.0.10", "5.0.11"),
    )
)
# The UCX that older builds need depends on the whole CUDA toolkit, so they go without.
_FIRST_WITH_UCX = Version("4.1.4")
_CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "ppc64le": "linux-ppc64le"}
# Libraries that a prefix may lack, and the components that link to them.
_USERS = {
    "libucp.so.0": "mca_*_uc[xt].*",
    "libucc.so.1": "mca_*_ucc.*",
    "libibverbs.so.1": "mca_btl_openib.*",
}
# The oldest system that the nodes may be.
_SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def install_release(release: Version, machine: str) -> Path:
    """Return the prefix of a release for a processor, named as `uname -m` does."""
    if machine not in _CONDA_PLATFORMS:
        raise Skip(f"conda-forge has no Open MPI for {machine}")
    name = f"openmpi/{release}-{machine}"

    def build(directory: Path) -> None:
        asyncio.run(_install(release, _CONDA_PLATFORMS[machine], directory, location(name)))
        _make_stock(directory)

    return cached(name, f"Open MPI {release}", build)


async def _install(release: Version, platform: str, directory: Path, prefix: Path) -> None:
    import rattler
    from rattler import exceptions

    class Progress(rattler.InstallerReporter):
        def on_transaction_operation_complete(self, operation: int) -> None:
            linked.append(operation)
            if len(linked) % 10 == 0:
                notify(f"Open MPI {release}: {len(linked)} of {len(records)} packages")

    linked: list[int] = []
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(at), rattler.BuildString("0")
        )
        for name, at in _SYSTEM.items()
    ]
    try:
        # One solve: adding ucx afterwards may replace Open MPI with another release.
        records = await rattler.solve(
            ["conda-forge"],
            [f"openmpi =={release} h*", *(["ucx"] if release >= _FIRST_WITH_UCX else [])],
            gateway=rattler.Gateway(cache_dir=location("openmpi/conda-index")),
            platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
            virtual_packages=system,
        )
        notify(f"Open MPI {release}: {len(records)} packages, {sum(r.size or 0 for r in records) >> 20} MiB")
        await rattler.install(
            records,
            directory,
            alternative_target_prefix=prefix,
            cache_dir=location("openmpi/conda-packages"),
            platform=rattler.Subdir(platform),
            reporter=Progress(),  # type: ignore[abstract]  # the other callbacks do nothing
        )
    except exceptions.SolverError as error:
        raise Skip(f"conda-forge cannot supply Open MPI {release} for {platform}: {error}") from None
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as error:
        raise TestbedError(
            f"cannot install Open MPI {release} from conda-forge: {error}. "
            "The first use of a release needs the network and room in the cache"
        ) from None


def _make_stock(prefix: Path) -> None:
    """Remove the packager's parameters, and the components that would load the host's libraries."""
    patterns = ["etc/openmpi-mca-params.conf", "lib/openmpi/mca_*gpusm*"]
    patterns += [
        f"lib/{plugins}/*{gpu}*" for plugins in ("openmpi", "ucx", "ucc") for gpu in ("cuda", "nccl")
    ]
    patterns += [
        f"lib/openmpi/{user}" for needed, user in _USERS.items() if not (prefix / "lib" / needed).exists()
    ]
    for pattern in patterns:
        for path in prefix.glob(pattern):
            path.unlink()
