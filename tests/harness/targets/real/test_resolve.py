"""Names of real targets, and what they refuse before anything is installed."""

import os

import msgspec
import pytest

from mpibed.backends import create
from mpibed.cluster import resolve as resolve_cluster
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import UsageError
from mpibed.targets import resolve, resolve_one
from mpibed.targets._real.versions import release_of
from tests.harness.support import run_of


@pytest.fixture
def prefix(tmp_path):
    prefix = tmp_path / "my build"
    for name, text in {
        "bin/ompi_info": f"#!/bin/sh\necho 'Open MPI v5.0.7rc2\npath:libdir:{prefix}/lib'",
        "bin/mpirun": "",
        "lib/libmpi.so": "",
    }.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(text)
        (prefix / name).chmod(0o755)
    return prefix


@pytest.mark.parametrize(
    ("wanted", "releases"),
    [("5.0.0", "5.0.0"), (">=5.0.8", "5.0.8 5.0.10 5.0.11"), (">=4.1.6, <5.0.3", "4.1.6 5.0.0 5.0.2")],
)
def test_releases_and_ranges(wanted, releases):
    assert [target.name for target in resolve(f"openmpi@{wanted}")] == [
        f"openmpi@{r}" for r in releases.split()
    ]


@pytest.mark.parametrize("name", ["openmpi@5.0", "openmpi@>6", "openmpi@new", "openmpi", "openmpi:"])
def test_what_names_no_release_is_refused(name):
    with pytest.raises(UsageError, match="release"):
        resolve(name)


@pytest.mark.parametrize(
    ("version", "revision", "release"),
    [
        ("5.0.10rc2", "v5.0.10", "5.0.10"),
        ("5.0.10rc2", "v5.0.10rc2", "5.0.10rc2"),
        ("6.1.0a1", "v2.x-dev-12345-gabcdef", "6.1.0a1"),
        ("4.1.7amzn1", "", "4.1.7"),
    ],
)
def test_a_build_from_git_counts_as_its_tag(version, revision, release):
    assert str(release_of(version, revision)) == release


def test_a_build_tells_its_own_version(prefix, monkeypatch):
    monkeypatch.setenv("PATH", str(prefix / "bin"))
    assert [str(resolve_one(name).identify()[1]) for name in (f"openmpi:{prefix}", "system")] == [
        "5.0.7rc2"
    ] * 2


def test_what_is_not_an_installation_is_named(prefix, monkeypatch):
    monkeypatch.setenv("PATH", str(prefix))
    (prefix / "lib/libmpi.so").unlink()
    for name, cause in [
        ("system", "needs an mpirun"),
        (f"openmpi:{prefix}/lib", "holds no Open MPI"),
        (f"mpich:{prefix}", f"Use openmpi:{prefix}"),
        (f"openmpi:{prefix}", "libmpi.so"),
    ]:
        run = run_of("", target=name)
        assert (run.outcome, cause in run.reason) == ("error", True)


def test_a_build_that_is_rebuilt_in_place_is_another_build(prefix):
    target = resolve_one(f"openmpi:{prefix}")
    first = target._build().build
    os.utime(prefix / "lib/libmpi.so")
    assert target._build().build == first
    (prefix / "lib/libmpi.so").write_text("patched")
    second = target._build().build
    assert (second.version, second.id != first.id) == (first.version, True)
    ompi_info = prefix / "bin/ompi_info"
    ompi_info.write_text(ompi_info.read_text().replace("rc2", "rc3\nompi:version:repo:v5.0.6-9-gabc"))
    assert (str(target.identify()[1]), target._build().build.commit) == ("5.0.7rc3", "v5.0.6-9-gabc")


@pytest.mark.parametrize(
    ("backend", "cluster", "reason"),
    [
        ("local", {"nics": {"ib0": {"kind": "omnipath"}}}, "has no omnipath NIC"),
        ("docker", {"smsc": ["cma", "xpmem"]}, "the xpmem kernel module cannot be emulated"),
        ("docker", {"smsc": []}, "a kernel without CMA"),
        ("local", {"nodes": 2}, "only one node"),
    ],
)
def test_hardware_that_cannot_be_had(tmp_path, backend, cluster, reason):
    cluster = resolve_cluster(msgspec.convert(cluster, ClusterSpec), tmp_path)
    assert reason in resolve_one("openmpi@5.0.10").backend_refusal(create(backend), cluster)


def test_an_image_runs_on_docker_alone(prefix):
    image, cluster = resolve_one("image:any"), resolve_cluster(ClusterSpec(nodes=2), prefix)
    assert image.backend_refusal(create("docker"), cluster) is None
    assert "needs the back end docker" in image.backend_refusal(create("namespaces"), cluster)


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("openmpi@5.0.4", "5.0.2, 5.0.3, 5.0.5, 5.0.6"),
        ("openmpi@2.1.0", "4.0.1, 4.0.2"),
        ("mpich@4.0", "4.0.2, 4.0.3"),
        ("mpich@>9", "4.1.0, 4.1.2"),
    ],
)
def test_a_release_that_does_not_exist_gets_the_nearest_ones(name, nearest):
    with pytest.raises(UsageError, match=f"The nearest releases: {nearest}. For another"):
        resolve(name)
