"""Listing and installing releases, from a small channel on disk that the user's configuration names."""

import hashlib
import io
import json
import os
import subprocess
import tarfile

import pytest
from packaging.version import Version

from mpibed.support import store
from mpibed.support.errors import Skip, TestbedError, UsageError
from mpibed.targets import resolve, resolve_one
from mpibed.targets._real.forge import catalogue
from mpibed.targets._real.forge.channel import addresses, without_credentials
from mpibed.targets._real.forge.install import install_release
from mpibed.targets.base import Needs
from tests.harness.support import MPIBED, run_of

KEPT = ["bin/mpicc", "lib/libucp.so.0", "lib/openmpi/mca_coll_han.so", "lib/openmpi/mca_pml_ucx.so"]
REMOVED = ["bin/mpiCC", "etc/openmpi-mca-params.conf", "lib/openmpi/mca_coll_cuda.so"]
REMOVED += ["lib/openmpi/mca_coll_ucc.so"]
RELEASE = Version("5.0.99")


def write_package(folder, name, version, paths, depends=(), build="h0"):
    index = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": folder.name}
    index["depends"] = list(depends)
    files = {path: f"the text of {path}".encode() for path in paths}
    listing = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(data)}
        | {"sha256": hashlib.sha256(data).hexdigest()}
        for path, data in files.items()
    ]
    info = {"info/index.json": index, "info/paths.json": {"paths": listing, "paths_version": 1}}
    archive = folder / f"{name}-{version}-{build}.tar.bz2"
    with tarfile.open(archive, "w:bz2") as output:
        for path, data in ({path: json.dumps(each).encode() for path, each in info.items()} | files).items():
            member = tarfile.TarInfo(path)
            member.size = len(data)
            output.addfile(member, io.BytesIO(data))
    data = archive.read_bytes()
    return archive.name, index | {
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
    }


@pytest.fixture
def channel(tmp_path, monkeypatch):
    channel = tmp_path / "mirror/conda-forge"
    for platform in ("linux-64", "linux-aarch64", "noarch"):
        (folder := channel / platform).mkdir(parents=True)
        wanted = [("ucx", "1.0", ["lib/ucx"]), *(("openmpi", v, KEPT + REMOVED) for v in ("4.1.3", "5.0.99"))]
        wanted += [("ucx", "0.9", ["lib/ucx"]), ("mpich", "4.1", ["bin/mpiexec"], ["ucx <1"])]
        packages = dict(write_package(folder, *each) for each in wanted if platform != "noarch")
        (folder / "repodata.json").write_text(
            json.dumps({"info": {"subdir": platform}, "packages": packages})
        )
    for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("mpibed.targets._real.forge.archives._ignores_case", lambda _: True)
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
    with pytest.raises(Skip, match=r"no Open MPI 5\.0\.99 for riscv64"):
        install_release(RELEASE, "riscv64")
    channel.rename(channel.with_name("gone"))
    with pytest.raises(TestbedError, match="needs the network"):
        install_release(RELEASE, "x86_64")


def test_the_channel_says_which_releases_there_are_and_its_answer_serves_offline(channel):
    assert [target.name for target in resolve("openmpi@>=4")] == ["openmpi@4.1.3", "openmpi@5.0.99"]
    with pytest.raises(
        UsageError, match=r"conda-forge has no build of it\. The nearest releases: 4\.1\.3, 5"
    ):
        resolve("openmpi@5.0.4")
    channel.rename(channel.with_name("gone"))
    catalogue._ask.cache_clear()
    os.utime(catalogue._memory("openmpi"), (0, 0))
    assert len(resolve("openmpi@>=4")) == 2


def test_a_release_that_is_published_later_is_found_at_once(channel):
    assert len(resolve("mpich@>=3")) == 1
    index = channel / catalogue._platform() / "repodata.json"
    listing = json.loads(index.read_text())
    listing["packages"].update([write_package(index.parent, "mpich", "9.1.2", ["bin/mpiexec"])])
    index.write_text(json.dumps(listing))
    catalogue._ask.cache_clear()
    assert resolve_one("mpich@9.1.2").name == "mpich@9.1.2"


def test_with_no_list_at_all_a_range_is_an_error_and_an_install_still_counts(channel):
    install_release(RELEASE, "x86_64")
    channel.rename(channel.with_name("gone"))
    assert [target.name for target in resolve("openmpi@>=3")] == ["openmpi@5.0.99"]
    with pytest.raises(TestbedError, match="needs conda-forge's list"):
        resolve("mpich@>=3")


def test_a_release_with_two_numbers_has_a_name_that_resolves_again(channel):
    (target,) = resolve("mpich@>=3")
    assert resolve_one(target.name).name == "mpich@4.1.0"
    assert target.build_for("x86_64")[1].packages == ("mpich=4.1=h0", "ucx=0.9=h0")


def test_specs_are_solved_together_and_each_solution_is_another_build(channel):
    targets = [resolve_one(f"conda:openmpi=4.1,ucx{pin}") for pin in (">=0.5,<1", "=1.0")]
    old, new = (target.build_for("x86_64")[1] for target in targets)
    assert (old.packages, new.packages[1]) == (("openmpi=4.1.3=h0", "ucx=0.9=h0"), "ucx=1.0=h0")
    assert old.id != new.id
    assert resolve_one(f"conda:{','.join(old.packages)}").build_for("x86_64")[1] == old
    traits = resolve_one("conda:mpich").traits(Needs())
    assert (traits.family, str(traits.release)) == ("mpich", "4.1.0")


@pytest.mark.parametrize(("specs", "cause"), [("mpich,ucx=1.0", "cannot supply"), ("ucx", "holds no MPI")])
def test_specs_that_give_no_mpi_are_an_error_and_leave_nothing(channel, specs, cause):
    run = run_of("", target=f"conda:{specs}")
    assert (run.outcome, cause in run.reason) == ("error", True)
    assert not list(store.location("conda").glob("*/"))


@pytest.mark.parametrize("specs", ["other::openmpi", "openmpi=>=", "openmpi,,", "./openmpi-1-h0.conda"])
def test_what_is_no_spec_of_conda_forge_is_refused(specs):
    with pytest.raises(UsageError, match="target 'conda:"):
        resolve(f"conda:{specs}")


def test_two_processes_install_at_once_and_clean_removes_one_target(channel, mpibed):
    program = "from mpibed.targets import resolve_one as r; r('conda:mpich').build_for('x86_64')"
    installs = [subprocess.Popen([MPIBED[0], "-c", program]) for _ in range(2)]
    assert [each.wait() for each in installs] == [0, 0]
    kept = install_release(RELEASE, "x86_64")
    listed = [line.split()[0] for line in mpibed("targets").stdout.splitlines() if "installed, 0 MiB" in line]
    assert sorted(listed) == ["conda:mpich", "openmpi@5.0.99"]

    assert mpibed("clean", "conda:mpich").stdout == "removed conda:mpich\n"
    assert not list(store.location("").glob("**/mpiexec")) + list(
        store.location("").glob("**/mpich-4.1*.bz2")
    )
    in_use = mpibed("clean", "openmpi@5.0.99")
    assert (in_use.returncode, "a run is using" in in_use.stderr, kept.is_dir()) == (3, True, True)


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
