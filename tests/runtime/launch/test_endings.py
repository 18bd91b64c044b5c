"""How a job ends: its exit status, its message, and that nothing of it is left."""

import pytest

PROGRAM = """
    import os, signal, sys, time
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    print("before", world.rank)
    world.Barrier()
    if world.rank == 2:
        eval(sys.argv[1])
    eval(sys.argv[2])
"""
BLOCK, SLEEP = "world.Barrier()", "time.sleep(600)"


@pytest.mark.parametrize(
    ("death", "others", "status", "text"),
    [
        ("1 / 0", BLOCK, 1, "ZeroDivisionError"),
        ("1 / 0", SLEEP, 1, "Rank 2 on node n2 died of an uncaught exception"),
        ("sys.exit(3)", BLOCK, 3, "Exit code: 3"),
        ("os._exit(4)", SLEEP, 4, "exited with non-zero status"),
        ("os._exit(0)", BLOCK, 1, "without calling MPI_Finalize"),
        ("world.Abort(5)", SLEEP, 5, "MPI_ABORT was invoked on rank 2"),
        ("world.Abort(0)", BLOCK, 0, "with errorcode 0"),
        ("signal.raise_signal(signal.SIGSEGV)", BLOCK, 139, "on node n2 exited on signal 11"),
    ],
)
def test_one_ranks_death_ends_the_job(bed, death, others, status, text):
    done = bed.run(f"ulimit -c 0; mpirun --host n1:2,n2 python prog.py '{death}' '{others}'", PROGRAM)
    assert done.returncode == status
    assert done.stderr.count(text) == 1
    assert sorted(done.stdout.splitlines()) == ["before 0", "before 1", "before 2"]
    assert (bed.job.hang, bed.job.faults) == (None, [])
    assert bed.job.signals == ({2: "SIGSEGV"} if status == 139 else {})
    bed.assert_nothing_is_left()


@pytest.mark.parametrize("command", ["python -m mpi4py prog.py", "./wrapper"])
def test_an_exception_ends_the_job_however_the_program_is_started(bed, command):
    bed.write("wrapper", '#!/bin/sh\npython prog.py "$@"')
    done = bed.run(f"mpirun -n 3 {command} '1 / 0' '{BLOCK}'", PROGRAM)
    assert (done.returncode, "ZeroDivisionError" in done.stderr, bed.job.hang) == (1, True, None)


def test_a_rank_that_never_joins_ends_the_job(bed):
    done = bed.run("mpirun -n 1 python -c 'from mpi4py import MPI' : -n 1 true")
    assert (done.returncode, "without calling MPI_Init" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "statuses", "text"),
    [
        ("missing", (134, 66), "unable to find the specified executable"),
        ("./missing", (132, 183), "no such file"),
        ("./garbled", (132, 183), "#! line"),
        ("--wdir /missing true", (135, 181), "Working directory: /missing"),
    ],
)
def test_a_program_that_cannot_start(bed, arguments, statuses, text):
    bed.write("garbled", "#!/no/such/shell")
    for series, status in zip(("4.1", "5.0"), statuses, strict=True):
        done = bed.run(f"mpirun -n 2 {arguments}", MPIBED_SERIES=series)
        assert (done.returncode, done.stderr.count(text)) == (status, 1)
    bed.assert_nothing_is_left()


def test_what_a_rank_started_ends_with_it_even_if_it_ignores_sigterm(bed):
    script = "trap '' TERM; sleep 600 & [ $OMPI_COMM_WORLD_RANK = 1 ] && exit 6; wait"
    assert bed.run('mpirun -n 2 sh -c "$SCRIPT"', SCRIPT=script).returncode == 6
    bed.assert_nothing_is_left()


def test_too_few_open_files_are_named(bed):
    done = bed.run("ulimit -n 200; mpirun --oversubscribe -n 100 true")
    assert (done.returncode, "ulimit -n" in done.stderr) == (1, True)
    assert len(bed.lines("ulimit -Sn 200; mpirun --oversubscribe -n 100 echo ran")) == 100
