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


def test_the_first_rank_of_an_exclusive_scan_needs_no_receive_buffer(c_job):
    body = """
        int own = rank + 5;
        MPI_Request request;
        MPI_Exscan(&own, rank ? &value : NULL, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Iexscan(&own, rank ? &argc : NULL, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        printf("%d %d %d\\n", own, value, argc);
    """
    assert sorted(c_job(body, "mpirun -n 3 ./p").stdout.splitlines()) == ["5 0 1", "6 5 5", "7 11 11"]


@pytest.mark.parametrize("call", ["Waitany(2, requests, &index", "Testany(2, requests, &index, &done"])
def test_a_failed_request_s_index_is_given(c_job, call):
    body = f"""
        int pair[2] = {{0}}, index = -1, done = 0;
        MPI_Request requests[2] = {{MPI_REQUEST_NULL}};
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Send(pair, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
        value = MPI_{call}, MPI_STATUS_IGNORE);
        printf("%d %d %d", value == MPI_ERR_TRUNCATE, index, done);
    """
    assert c_job(body, "./p").stdout == f"1 1 {int('done' in call)}"
