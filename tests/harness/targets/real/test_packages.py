"""`packages`: what may be written, what is chosen from a channel on disk, and h5py on a real release."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from mpibed import Testbed
from mpibed.case.loading import packages_of
from mpibed.results import Build
from mpibed.support import store
from mpibed.support.errors import Skip, TestbedError, UsageError
from mpibed.targets import resolve_one
from mpibed.targets._packages.conda import recipe_for
from mpibed.targets._packages.request import Request
from mpibed.targets._real.forge import stock
from mpibed.targets._real.forge.install import install
from tests.harness.backends.availability import need
from tests.harness.support import case_of, run_of
from tests.harness.targets.real.test_conda import channel, write_package  # noqa: F401

OLD, NEW = "openmpi@4.1.3", "openmpi@5.0.99"
OFFERED = [
    ("pkg-config", "0.29", "h0", []),
    ("zlib", "1.3", "h0", []),
    ("python", "3.11.9", "h0", []),
    ("python", "3.13.1", "h0", []),
    ("hdf5", "3.0", "nompi_0", []),
    ("hdf5", "2.0", "mpi_openmpi_0", ["openmpi >=5"]),
    ("hdf5", "2.0", "mpi_mpich_0", ["mpich"]),
    ("hdf5", "1.0", "mpi_openmpi_0", ["openmpi <5"]),
    ("h5py", "3.9", "nompi_0", ["python", "hdf5"]),
    ("h5py", "3.8", "mpi_openmpi_0", ["python", "hdf5 2.0 mpi_openmpi_*"]),
    ("petsc", "3.0", "h0", ["openmpi >=5"]),
    ("tool", "1.0", "h0", ["ucx <1"]),
    ("only-mpich", "1.0", "h0", ["mpich"]),
]


@pytest.fixture
def offers(channel):  # noqa: F811
    index = channel / "linux-64/repodata.json"
    listing = json.loads(index.read_text())
    for name, version, build, depends in OFFERED:
        listing["packages"].update([write_package(index.parent, name, version, [name], depends, build)])
    index.write_text(json.dumps(listing))
    return channel


def installed(target, **packages):
    _, build = resolve_one(target).build_for("x86_64")
    return install(recipe_for(Request.of(packages_of(packages)), target, build), "x86_64")


def versions(prefix):
    return {each.name: f"{each.version} {each.build}" for each in stock.packages(prefix)}


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        *(("pip", text, "must be a name") for text in ("--pre", "-e.", ".", "../x", "x.whl", "x.tar.gz[a]")),
        *(("pip", text, "must be a name") for text in ("x @ file:///x", "git+file:///x", "x===../y")),
        *(("conda", text, "must be a name") for text in ("other::hdf5", "/x", "x.conda", "-cother")),
        ("pip", "x --pre", "is not a requirement"),
        ("pip", "x\\n--pre", "is not a requirement"),
        ("pip", "h5py=3", "is not a requirement"),
        ("pip", "", "is not a requirement"),
        ("pip", "<3", "quote a range"),
        ("pip", "x" * 201, "past the limit"),
        ("conda", "hdf5[channel=other]", "is not a spec"),
        ("conda", "hdf*", "is not a spec"),
        ("conda", "OpenMPI=4", "--target"),
        ("pip", "impi_rt", "--target"),
    ],
)
def test_a_spec_is_a_name_with_versions_and_nothing_else(key, text, message):
    with pytest.raises(UsageError, match=rf"(?s):3:.*{message}"):
        case_of(f'packages:\n  {key}:\n    - "{text}"')


def test_python_code_is_held_to_the_same_rules():
    for packages in ({"pip": ["--pre"]}, {"apt": ["x"]}, {"conda": ["x"] * 101}):
        with pytest.raises(UsageError, match="packages"):
            Testbed(packages=packages)


@pytest.mark.parametrize(
    ("target", "hdf5"),
    [(OLD, "1.0 mpi_openmpi_0"), (NEW, "2.0 mpi_openmpi_0"), ("mpich@4.1.0", "2.0 mpi_mpich_0")],
)
def test_the_build_is_the_family_s_and_the_mpi_stays(offers, target, hdf5):
    before = versions(resolve_one(target).build_for("x86_64")[0])
    after = versions(installed(target, conda="hdf5"))
    assert (after["hdf5"], before.items() <= after.items()) == (hdf5, True)


def test_a_spec_s_own_build_is_kept(offers):
    assert versions(installed(NEW, conda="hdf5=*=nompi*"))["hdf5"] == "3.0 nompi_0"


def test_pip_s_h5py_is_conda_s_mpi_build_or_else_is_left_to_be_built(offers):
    assert versions(installed(NEW, pip="h5py"))["h5py"] == "3.8 mpi_openmpi_0"
    for prefix in (installed(OLD, pip="h5py"), installed(NEW, pip="h5py==3.7")):
        found = versions(prefix)
        assert ("h5py" in found, found["python"], "mpi_openmpi" in found["hdf5"]) == (
            False,
            "3.11.9 h0",
            True,
        )


def test_beside_an_mpi_of_one_s_own_none_is_installed(offers):
    own = Build(id="1", family="openmpi", version="5.1.0a1")
    prefix = install(recipe_for(Request.of(packages_of({"conda": "hdf5"})), "system", own), "x86_64")
    assert (versions(prefix)["hdf5"], "openmpi" in versions(prefix)) == ("2.0 mpi_openmpi_0", False)
    assert stock.damage(prefix, holds_mpi=False) is None


@pytest.mark.parametrize(
    ("target", "specs", "error", "message"),
    [
        (OLD, ["petsc"], Skip, r"no build of petsc for Open MPI 4\.1\.3"),
        (NEW, ["tool"], Skip, "no build of tool"),  # it would need another UCX
        (NEW, ["only-mpich"], Skip, "no build of only-mpich"),
        (NEW, ["hdf6"], TestbedError, "no package named hdf6"),
        (NEW, ["hdf5=7"], TestbedError, r"It has hdf5 1\.0, 2\.0, 3\.0"),
        (NEW, ["tool", "ucx=1.0"], TestbedError, "cannot supply tool, ucx=1.0"),
    ],
)
def test_the_target_s_fault_is_a_skip_and_the_case_s_an_error(offers, target, specs, error, message):
    with pytest.raises(error, match=message):
        installed(target, conda=specs)
    assert not list(store.location("packages").glob("*/"))


def test_workers_share_one_install_which_serves_offline_until_its_target_is_cleaned(offers, mpibed):
    other = installed(OLD, conda="hdf5")
    with ThreadPoolExecutor(3) as workers:
        (prefix,) = set(workers.map(lambda _: installed(NEW, conda="hdf5"), range(3)))
    offers.rename(offers.with_name("gone"))
    store._sound.clear()
    assert installed(NEW, conda="hdf5") == prefix
    for lock in store.location("in-use").iterdir():
        lock.unlink()  # or this process would count as a run that uses them
    assert mpibed("clean", NEW).returncode == 0
    assert (prefix.exists(), other.exists()) == (False, True)


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """pip finds `greeter`, which depends on an mpi4py that must not hide the target's."""
    for name, extra in (("greeter", "Requires-Dist: mpi4py\n"), ("mpi4py", "")):
        with zipfile.ZipFile(tmp_path / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            info = f"{name}-1.0.dist-info"
            wheel.writestr(
                f"{name}/__init__.py", "def main():\n from mpi4py import MPI\n print(MPI.COMM_WORLD.rank)"
            )
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{extra}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ngreet = greeter:main\n")
            wheel.writestr(f"{info}/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path / "cache"))


def test_the_runtime_s_ranks_get_a_wheel_and_its_script(wheels):
    with Testbed(backend="local", packages={"pip": ["greeter>=1"]}) as bed:
        result = bed.run("mpirun -n 1 greet : -n 1 python -c 'import greeter; greeter.main()'", timeout=120)
    assert sorted(result.stdout.split()) == ["0", "1"], result.stderr


def test_a_name_that_pip_does_not_know_is_an_error(wheels):
    run = run_of("packages: {pip: [greetre]}")
    assert (run.outcome, "pip cannot install greetre" in run.reason) == ("error", True)


@pytest.mark.parametrize("packages", ["{conda: [hdf5]}", "{pip: [petsc4py]}", "{pip: [mpi4py==3.1.6]}"])
def test_the_runtime_skips_what_links_to_a_real_mpi(packages):
    run = run_of(f"packages: {packages}")
    assert (run.outcome, run.reason.startswith("needs a real MPI for")) == ("skipped", True)


H5PY = """
packages: {pip: [h5py], conda: [hdf5]}
cluster: {nodes: 2}
files:
  write.py: |
    import h5py
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    with h5py.File("ranks.h5", "w", driver="mpio", comm=world) as file:
        ranks = file.create_dataset("ranks", (world.size,), "i")
        with ranks.collective:
            ranks[world.rank] = world.rank + 10
  open.c: |
    #include <hdf5.h>
    int main(void) {
        MPI_Init(0, 0);
        hid_t access = H5Pcreate(H5P_FILE_ACCESS);
        H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
        int failed = H5Fclose(H5Fopen("ranks.h5", H5F_ACC_RDONLY, access));
        return MPI_Finalize() || failed;
    }
run: |
  set -e
  mpicc open.c $(pkg-config --cflags --libs hdf5) -o one
  h5pcc open.c -o two
  mpirun --host n1,n2 python write.py
  mpirun -n 1 ./one : -n 1 ./two
  h5dump ranks.h5
timeout: 120
expect:
  stdout: {contains: "(0): 10, 11"}
"""


@pytest.mark.releases
@pytest.mark.parametrize("backend", ["namespaces", pytest.param("docker", marks=pytest.mark.builds)])
def test_h5py_s_mpi_driver_runs_on_a_release_from_packages_alone(backend):
    need(backend)
    run = run_of(H5PY, target="openmpi@5.0.7", backend=backend)
    assert run.outcome == "fixed", (run.reason, run.stderr)
    assert run.build.version == "5.0.7"
    assert any(pin.startswith("h5py=") and "mpi_openmpi" in pin for pin in run.build.packages)


@pytest.mark.releases
@pytest.mark.builds
def test_h5py_is_built_where_conda_forge_has_none():
    need("namespaces")
    run = run_of(H5PY.replace("[h5py]", "[h5py==3.14.0]"), target="openmpi@4.1.4", backend="namespaces")
    assert run.outcome == "fixed", (run.reason, run.stderr)
