"""Listing and installing releases, from a small channel on disk that the user's configuration names."""

import hashlib
import io
import json
import os
import tarfile

import pytest
from packaging.version import Version

from mpibed.support import store
from mpibed.support.errors import Skip, TestbedError, UsageError
from mpibed.targets import resolve
from mpibed.targets._real.forge import catalogue
from mpibed.targets._real.forge.channel import addresses, without_credentials
from mpibed.targets._real.forge.install import install_release

KEPT = ["bin/mpicc", "lib/libucp.so.0", "lib/openmpi/mca_coll_han.so", "lib/openmpi/mca_pml_ucx.so"]
REMOVED = ["bin/mpiCC", "etc/openmpi-mca-params.conf", "lib/openmpi/mca_coll_cuda.so"]
REMOVED += ["lib/openmpi/mca_coll_ucc.so"]
RELEASE = Version("5.0.99")


def write_package(folder, name, version, paths):
    index = {"name": name, "version": version, "build": "h0", "build_number": 0, "subdir": folder.name}
    files = {path: f"the text of {path}".encode() for path in paths}
    listing = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(data)}
        | {"sha256": hashlib.sha256(data).hexdigest()}
        for path, data in files.items()
    ]
    info = {"info/index.json": index, "info/paths.json": {"paths": listing, "paths_version": 1}}
    archive = folder / f"{name}-{version}-h0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as output:
        for path, data in ({path: json.dumps(each).encode() for path, each in info.items()} | files).items():
            member = tarfile.TarInfo(path)
            member.size = len(data)
            output.addfile(member, io.BytesIO(data))
    data = archive.read_bytes()
    return archive.name, index | {
        "depends": [],
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
    }


@pytest.fixture
def channel(tmp_path, monkeypatch):
    channel = tmp_path / "mirror/conda-forge"
    for platform in ("linux-64", "linux-aarch64", "noarch"):
        (folder := channel / platform).mkdir(parents=True)
        wanted = [("ucx", "1.0", ["lib/ucx"]), *(("openmpi", v, KEPT + REMOVED) for v in ("4.1.3", "5.0.99"))]
        packages = dict(write_package(folder, *each) for each in wanted if platform != "noarch")
        (folder / "repodata.json").write_text(
            json.dumps({"info": {"subdir": platform}, "packages": packages})
        )
    for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path / "cache"))
    (tmp_path / ".condarc").write_text(f"mirrored_channels: {{conda-forge: ['{channel.as_uri()}']}}")
    return channel


def installed(prefix):
    return sorted(str(path.relative_to(prefix)) for path in prefix.glob("[bel]*/**/*") if path.is_file())


def test_an_install_has_no_packager_s_settings_no_host_s_libraries_and_no_twins_by_case(channel):
    assert installed(install_release(RELEASE, "x86_64")) == sorted([*KEPT, "lib/ucx"])


def test_a_release_whose_ucx_needs_cuda_goes_without(channel):
    assert installed(install_release(Version("4.1.3"), "aarch64")) == KEPT


@pytest.mark.parametrize("damage", ["unlink", "truncate"])
def test_a_damaged_install_is_repaired(channel, damage, capsys):
    file = install_release(RELEASE, "x86_64") / KEPT[2]
    file.unlink() if damage == "unlink" else file.write_text("")
    store._sound.clear()
    install_release(RELEASE, "x86_64")
    assert file.read_text() == f"the text of {KEPT[2]}"
    assert "is damaged" in capsys.readouterr().err


def test_no_build_is_a_skip_and_no_channel_an_error(channel):
    with pytest.raises(Skip, match=r"cannot supply Open MPI 5\.0\.4"):
        install_release(Version("5.0.4"), "x86_64")
    with pytest.raises(Skip, match="no Open MPI for riscv64"):
        install_release(RELEASE, "riscv64")
    channel.rename(channel.with_name("gone"))
    with pytest.raises(TestbedError, match="needs the network"):
        install_release(RELEASE, "x86_64")


def test_the_channel_says_which_releases_there_are_and_its_answer_serves_offline(channel):
    assert [target.name for target in resolve("openmpi@>=4")] == ["openmpi@4.1.3", "openmpi@5.0.99"]
    with pytest.raises(UsageError, match=r"conda-forge has no build of it\. Known releases: 4\.1\.3, 5"):
        resolve("openmpi@5.0.4")
    channel.rename(channel.with_name("gone"))
    catalogue._ask.cache_clear()
    os.utime(catalogue._memory(), (0, 0))
    assert len(resolve("openmpi@>=4")) == 2


@pytest.mark.parametrize(
    "setting",
    [
        "channel_alias: https://example.org/m/",
        "custom_channels: {conda-forge: 'https://example.org/m'}",
        "channels: [defaults, 'https://example.org/m/conda-forge']",
    ],
)
def test_the_usual_ways_to_name_a_mirror(channel, tmp_path, setting, monkeypatch):
    monkeypatch.setattr("mpibed.targets._real.forge.channel._SEARCH_PATH", ["~/.condarc"])
    (tmp_path / ".condarc").write_text(setting)
    assert addresses() == ["https://example.org/m/conda-forge"]


def test_a_mirror_s_credentials_stay_out_of_messages():
    assert without_credentials("https://me:word@example.org/t/token/a") == "https://example.org/t/a"
