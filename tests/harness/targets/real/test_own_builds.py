"""Installations on the host as targets: copies of a release, changed as users' own builds differ."""

import os
import shutil

import pytest
from packaging.version import Version

from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.support.paths import bundled
from mpibed.targets._real.forge.install import install_release
from tests.harness.backends.availability import need
from tests.harness.support import run_of, run_once

pytestmark = pytest.mark.releases

BOTH_LANGUAGES = """
files:
  p.c: |
    #include <mpi.h>
    int main() { MPI_Init(0, 0); return MPI_Finalize(); }
run: |
  mpicc p.c && mpirun -n 2 ./a.out
  mpirun -n 2 python -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'
expect: {stdout: {lines: ["2", "2"]}}
"""


def release(version):
    need("namespaces")
    return install_release(Version(version), os.uname().machine)


@pytest.fixture
def prefix(tmp_path):
    return shutil.copytree(release("5.0.10"), tmp_path / "ompi", symlinks=True)


def assert_works(target):
    run = run_of(BOTH_LANGUAGES, target=target, backend="namespaces")
    assert run.outcome == "fixed", details(run)


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("io/long-path", "5.0.7", "5.0.10"),
        pytest.param("fortran/pset-name", "5.0.0", "5.0.2", marks=pytest.mark.builds),
        ("launch/stdin-rank", "5.0.5", "5.0.6"),
        ("io/read-all-nested", "4.1.4", "4.1.5"),
        ("fortran/f08-status-convert", "5.0.3", "5.0.5"),
    ],
)
def test_a_compiled_case_is_red_and_green_on_a_prefix(name, bad, good):
    case = load_case(bundled("cases") / f"{name}.yaml")
    runs = [run_once(case, f"openmpi:{release(version)}", "namespaces") for version in (bad, good)]
    assert [run.outcome for run in runs] == ["reproduced", "fixed"], list(map(details, runs))


def test_a_build_that_needs_the_caller_s_library_path(prefix, tmp_path, monkeypatch):
    (tmp_path / "module").mkdir()
    for library in prefix.glob("lib/libhwloc.so*"):
        library.rename(tmp_path / "module" / library.name)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "module"))
    assert_works(f"openmpi:{prefix}")


def test_a_build_whose_library_has_the_name_of_the_main_branch(prefix):
    """The name is changed in place, to one of the same length."""
    for path in [*prefix.glob("lib/**/*.so*"), prefix / "bin/ompi_info"]:
        if not path.is_symlink() and b"libmpi.so.40\0" in (data := path.read_bytes()):
            path.write_bytes(data.replace(b"libmpi.so.40\0", b"libmpi.so.0\0\0"))
    (prefix / "lib/libmpi.so.40").rename(prefix / "lib/libmpi.so.0")
    assert_works(f"openmpi:{prefix}")


def test_system_keeps_its_parameter_file_and_its_own_compiler(prefix, monkeypatch):
    (prefix / "etc/openmpi-mca-params.conf").write_text("pml = ob1\n")
    data = (prefix / "share/openmpi/mpicc-wrapper-data.txt").read_text()
    compiler = prefix / "bin" / data.partition("\ncompiler=")[2].split()[0]
    compiler.write_text("#!/bin/sh\necho its own compiler\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    run = run_of("run: mpicc p.c; mpirun -n 1 python -c 'from mpi4py import MPI'", target="system")
    assert (run.stdout, run.variables["pml"].value) == ("its own compiler\n", "ob1"), details(run)


def test_a_damaged_build_reproduces_nothing(prefix):
    os.truncate(prefix / "bin/prted", 9000)
    run = run_of("run: mpirun -n 1 false\nsymptom: {exit: nonzero}", target=f"openmpi:{prefix}")
    assert (run.outcome, "is cut short" in run.reason) == ("error", True)
