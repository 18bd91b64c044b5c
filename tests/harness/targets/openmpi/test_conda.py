"""What an install of a release does around the download, which a stand-in replaces."""

from unittest.mock import AsyncMock

import pytest
import rattler
from packaging.version import Version
from rattler.exceptions import GatewayError, SolverError

from mpibed.errors import Skip, TestbedError
from mpibed.targets.openmpi.conda import install_release

KEPT = ["lib/libucp.so.0", "lib/openmpi/mca_coll_han.so", "lib/openmpi/mca_pml_ucx.so"]
REMOVED = ["etc/openmpi-mca-params.conf", "lib/openmpi/mca_coll_cuda.so", "lib/openmpi/mca_coll_ucc.so"]


@pytest.fixture
def solve(tmp_path, monkeypatch):
    async def install(records, directory, **options):
        for name in KEPT + REMOVED:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).touch()

    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path))
    monkeypatch.setattr(rattler, "install", install)
    monkeypatch.setattr(rattler, "solve", solve := AsyncMock(return_value=[]))
    return solve


def test_the_packagers_settings_and_what_would_load_the_hosts_libraries_go(solve):
    prefix = install_release(Version("5.0.3"), "x86_64")
    assert sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()) == KEPT


@pytest.mark.parametrize(("release", "with_ucx"), [("4.1.3", False), ("4.1.4", True)])
def test_ucx_comes_only_with_the_releases_whose_ucx_needs_no_cuda(solve, release, with_ucx):
    install_release(Version(release), "aarch64")
    assert ("ucx" in solve.call_args.args[1]) == with_ucx


@pytest.mark.parametrize(("failure", "raised"), [(SolverError, Skip), (GatewayError, TestbedError)])
def test_no_build_is_a_skip_and_no_network_an_error(solve, failure, raised):
    solve.side_effect = failure("the cause")
    with pytest.raises(raised, match="the cause"):
        install_release(Version("5.0.3"), "x86_64")


def test_a_processor_with_no_builds_is_a_skip(solve):
    with pytest.raises(Skip, match="no Open MPI for riscv64"):
        install_release(Version("5.0.3"), "riscv64")
