"""Programs that pass each kind of argument through the doorway, and check the results themselves."""

from pathlib import Path

import pytest

from tests.harness.backends.availability import need
from tests.harness.host import skip_without

PROGRAMS = Path(__file__).parent / "programs"
DONE = [f"rank {rank} is done" for rank in range(3)]
TOURS = [
    ("mpicc", "tour.c"),
    pytest.param("mpifort", "tour.f90", marks=skip_without("gfortran")),
]


@pytest.mark.parametrize("backend", ["local", "namespaces", "docker"])
@pytest.mark.parametrize(("compiler", "name"), TOURS)
def test_loaded_and_executed_ranks_in_one_job(mpi, compiler, name, backend):
    need(backend)
    script = f"{compiler} {name} && mpirun -n 2 ./a.out : -n 1 env ./a.out"
    run = mpi(script, files={name: (PROGRAMS / name).read_text()}, backend=backend)
    assert sorted(run.stdout.splitlines()) == DONE


@pytest.mark.releases
@pytest.mark.parametrize(("compiler", "name"), TOURS)
def test_a_real_release_agrees_with_the_programs(mpi, compiler, name):
    script = f"{compiler} {name} && mpirun -n 3 ./a.out"
    run = mpi(script, files={name: (PROGRAMS / name).read_text()}, target="openmpi@5.0.10", backend="auto")
    assert sorted(run.stdout.splitlines()) == DONE


@pytest.mark.releases
def test_a_program_that_was_linked_with_open_mpi_runs_on_the_runtime(mpibed):
    assert mpibed("exec", "--target", "openmpi@5.0.10", "--", "mpicc", PROGRAMS / "tour.c").returncode == 0
    done = mpibed("exec", "--", "mpirun", "-n", "3", "./a.out")
    assert sorted(done.stdout.splitlines()) == DONE, done.stderr
