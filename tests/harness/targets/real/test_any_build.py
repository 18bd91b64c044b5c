"""Each kind of build, on the back ends that can run it. `make test-builds` runs the slow ones."""

import os
import shutil
import subprocess
import uuid

import pytest
from packaging.version import Version

from mpibed.backends.docker import engine, image
from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.running.testbed import Testbed
from mpibed.support.paths import bundled
from mpibed.targets._real.forge.install import install_release
from tests.harness.backends.availability import missing, need
from tests.harness.support import run_of, run_once

pytestmark = pytest.mark.releases
slow = pytest.mark.builds

TWO_NODES = """
cluster: {nodes: 2}
timeout: 120
files:
  p.c: |
    #include <mpi.h>
    #include <stdio.h>
    int main() {
        static char data[4 << 20], host[MPI_MAX_PROCESSOR_NAME];
        int rank, length;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Get_processor_name(host, &length);
        data[99] = rank ? 0 : 7;
        MPI_Bcast(data, sizeof data, MPI_CHAR, 0, MPI_COMM_WORLD);
        printf("%s has %d\\n", host, data[99]);
        return MPI_Finalize();
    }
run: mpicc p.c && mpirun -host n1,n2 -n 2 ./a.out
expect:
  stdout: {lines: [n1 has 7, n2 has 7]}
  ranks: {1: {host: n2}}
  nics: {n1: {eth0: {used: true}}}
"""
PYTHON_JOB = "timeout: 120\nrun: mpirun -n 2 python -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'"


def passing_run(target, backend, text=TWO_NODES):
    need(backend)
    run = run_of(text, target=target, backend=backend)
    assert run.outcome == "fixed", details(run)
    return run


def release(family, version):
    return install_release(Version(version), os.uname().machine, family)


@pytest.mark.parametrize(
    ("target", "backend"),
    [
        ("openmpi@3.1.4", "namespaces"),
        ("mpich@4.1.2", "namespaces"),
        pytest.param("openmpi@3.1.4", "docker", marks=slow),
        pytest.param("openmpi@4.0.2", "namespaces", marks=slow),
        pytest.param("mpich@3.4.3", "namespaces", marks=slow),
        pytest.param("mpich@5.0.2", "namespaces", marks=slow),
        pytest.param("mpich@5.0.2", "docker", marks=slow),
    ],
)
def test_a_release(target, backend):
    build = passing_run(target, backend).build
    assert f"{build.family}@{build.version}" == target


def test_a_release_with_hwloc_1_binds_on_the_case_s_topology(mpi):
    need("namespaces")
    run = mpi("mpirun -n 2 --map-by socket --bind-to core true", target="openmpi@3.1.4", backend="namespaces")
    assert [rank["cpus"] for rank in run.ranks] == [[0], [4]]


@slow
def test_specs_that_pin_ucx():
    target = "conda:openmpi=5.0.8,ucx=1.20"
    assert any(pin.startswith("ucx=1.20.") for pin in passing_run(target, "namespaces").build.packages)
    assert "version: 1.20." in passing_run(target, "docker", "run: ucx_info -v").stdout


@pytest.mark.parametrize(
    ("family", "version"), [("openmpi", "4.1.5"), pytest.param("mpich", "4.1.2", marks=slow)]
)
def test_a_prefix_on_docker_is_read_only_and_a_rebuild_is_noticed(family, version, tmp_path):
    prefix = shutil.copytree(release(family, version), tmp_path / "prefix", symlinks=True)
    assert passing_run(f"{family}:{prefix}", "docker").build.prefix == str(prefix)
    with Testbed(None, f"{family}:{prefix}", "docker") as bed:
        assert "Read-only file system" in bed.run(f"echo >{prefix}/new").stderr
        script = "echo '#include <mpi.h>' >p.c; mpicc -E -dM p.c | grep -c PATCHED"
        assert bed.run(script).stdout == "0\n"
        shutil.rmtree(prefix)
        shutil.copytree(release(family, version), prefix, symlinks=True)
        with (prefix / "include/mpi.h").open("a") as header:
            header.write("#define PATCHED\n")
        assert bed.run(script).stdout == "1\n"


def test_system_may_be_mpich_and_run_on_docker(monkeypatch):
    monkeypatch.setenv("PATH", f"{release('mpich', '4.1.2')}/bin:{os.environ['PATH']}")
    run = passing_run("system", "docker", PYTHON_JOB)
    assert (run.stdout, run.family) == ("2\n2\n", "mpich")


@pytest.fixture(scope="module")
def bare_image(tmp_path_factory):
    """An image with MPICH off PATH, and with no Python, bash, compiler, gdb, iproute2 or `find`."""
    need("docker")
    tag = f"mpibed-test:{uuid.uuid4().hex}"
    removed = (
        "/usr/bin/python* /usr/local/bin/python* /bin/bash /usr/bin/*gcc* /usr/bin/gdb /bin/ip /usr/bin/find"
    )
    with engine.connected() as client:
        container = client.containers.create(
            image.node_image(client), ["sh", "-c", f"rm -f {removed}"], network_mode="none"
        )
        with engine.packed({"mpich": release("mpich", "4.1.2")}) as archive:
            container.put_archive("/opt", archive)
        container.start()
        container.wait()
        container.commit(*tag.split(":"), changes="ENV VENDOR=acme\nUSER 12")
        container.remove()
        yield f"image:{tag}"
        client.images.remove(tag)


def test_an_image_needs_only_a_shell_and_an_mpi(bare_image):
    script = (
        "mpiexec -hosts n1,n2 -n 2 sh -c 'echo $VENDOR $(hostname)'; mpiexec -n 1 mpivars | grep -c -m1 CVAR"
    )
    run = passing_run(bare_image, "docker", f"cluster: {{nodes: 2}}\nrun: |\n  {script} || true")
    assert sorted(run.stdout.splitlines()) == ["1", "acme n1", "acme n2"]
    assert (run.build.image[:7], run.build.prefix, run.build.version) == ("sha256:", "/opt/mpich", "4.1.2")


def test_what_an_image_lacks_is_a_skip_and_a_hang_in_it_has_stacks(bare_image):
    with Testbed(None, bare_image, "docker") as bed:
        for script, reason in (("mpiexec -n 1 python -V", "has no Python"), ("mpicc p.c", "cannot compile")):
            with bed.attempt(script, files={}, timeout=60) as attempt:
                assert reason in attempt.evidence.lacking[0]
        assert "nanosleep" in bed.run("mpiexec -n 1 sleep 600", timeout=4).hang_report


def test_an_image_with_no_mpi_is_an_error():
    need("docker")
    run = run_of("", target=f"image:{image.base_name()}", backend="auto")
    assert (run.outcome, "holds no MPI" in run.reason) == ("error", True)


@slow
@pytest.mark.parametrize(
    ("family", "packages"), [("openmpi", "openmpi-bin,libopenmpi-dev"), ("mpich", "mpich,libmpich-dev")]
)
def test_debian_s_own_packages(family, packages):
    need("docker")
    tag = f"mpibed-test:{family}"
    with engine.connected() as client:
        is_built = image.local_id(client, tag)
    if not is_built:
        if not shutil.which("mmdebstrap"):
            missing("mmdebstrap is not installed")
        subprocess.run([bundled("images") / "base-image.sh", tag, f"{packages},gcc,libc6-dev"], check=True)
    assert passing_run(f"image:{tag}", "docker").family == family
    if family == "mpich":
        assert "has no Python" in run_of(PYTHON_JOB, target=f"image:{tag}", backend="docker").reason


@slow
@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("replace-is-commutative", "3.4.1", "3.4.3"),
        ("get-elements-leftover-bytes", "4.0.2", "4.0.3"),
        ("f08-waitany-undefined", "4.2.1", "4.2.2"),
        ("gather-init-stale-buffer", "4.2.2", "4.2.3"),
    ],
)
def test_a_bug_of_mpich_is_red_and_then_green(name, bad, good):
    case = load_case(bundled("cases") / f"mpich/{name}.yaml")
    runs = [run_once(case, f"mpich@{version}", "auto") for version in (bad, good)]
    assert [run.outcome for run in runs] == ["reproduced", "fixed"], list(map(details, runs))


@slow
def test_bisect_finds_the_release_that_fixed_mpich(mpibed):
    case = bundled("cases") / "mpich/get-elements-leftover-bytes.yaml"
    done = mpibed("bisect", case, "--target", "mpich@>=4.0.2,<=4.1.1")
    assert "Disappears in 4.0.3; 4.0.2 still has it." in done.stdout
    assert done.stdout.endswith('affected: {mpich: ">=4.0.2,<4.0.3"}\n')
