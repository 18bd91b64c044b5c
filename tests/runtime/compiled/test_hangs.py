"""Hang reports of compiled ranks, with their source lines."""

import pytest

from tests.harness.host import skip_without

pytestmark = skip_without("addr2line")

RECEIVE = "MPI_Recv(&value, 1, MPI_INT, !rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"
THREADS = """
#include <pthread.h>
#include <unistd.h>
int peer, got;
void *receive(void *_) { MPI_Recv(&got, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); return 0; }
int main(int argc, char **argv)
{
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &got);
    MPI_Comm_rank(MPI_COMM_WORLD, &peer);
    peer = !peer;
    pthread_create(&thread, NULL, receive, NULL);
    if (argc > 1) {
        sleep(1); /* longer than the runtime waits before it looks for a deadlock */
        MPI_Send(&argc, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    }
    pthread_join(thread, NULL);
    return MPI_Finalize();
}
"""


@pytest.mark.parametrize(("launch", "flags"), [("./p", ""), ("env ./p", "-O2"), ("./p", "-no-pie")])
def test_a_deadlock_is_shown_with_its_line(c_job, launch, flags):
    run = c_job(RECEIVE, f"mpirun -n 2 {launch}", flags=flags, check=False)
    assert f"rank 1 on n1: in MPI_Recv, at p.c:10\n      {RECEIVE}" in run.hang_report
    assert "Wait cycle: rank 0 -> rank 1 -> rank 0." in run.hang_report


@skip_without("gfortran")
def test_mismatched_collectives_in_fortran(mpi):
    source = """program p
        use mpi
        call MPI_Init(ierror)
        call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
        if (me == 0) call MPI_Barrier(MPI_COMM_WORLD, ierror)
        if (me == 1) call MPI_Bcast(me, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
        end"""
    report = mpi("mpifort p.f90; mpirun -n 2 ./a.out", files={"p.f90": source}, check=False).hang_report
    assert "rank 0 on n1: in MPI_Barrier on MPI_COMM_WORLD, at p.f90:5" in report
    assert "rank 0 is in barrier; rank 1 is in bcast with root 0" in report


def test_a_rank_outside_mpi_is_shown_at_its_line(c_job):
    body = f"if (rank) sleep(600);\n{RECEIVE}"
    run = c_job(body, "mpirun --timeout 3 -n 2 ./p", before="#include <unistd.h>", check=False)
    assert "rank 1 on n1: running, outside MPI, at p.c:10" in run.hang_report
    assert "rank 0 on n1: in MPI_Recv, at p.c:11" in run.hang_report


@pytest.mark.parametrize("launch", ["./a.out", "env ./a.out"])
def test_threads_of_c_deadlock_only_when_all_of_them_wait(mpi, launch):
    script = f"mpicc p.c; mpirun -n 2 {launch} send && echo done; mpirun -n 2 {launch}"
    run = mpi(script, files={"p.c": "#include <mpi.h>" + THREADS}, check=False)
    assert (run.stdout, "Deadlock" in run.hang_report, "at p.c:5" in run.hang_report) == (
        "done\n",
        True,
        True,
    )
