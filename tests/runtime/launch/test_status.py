"""What the trace says of how each job ended."""

import pytest

from mpibed_runtime.trace.reading import read_jobs

MPI = "from mpi4py import MPI; import os, time; world = MPI.COMM_WORLD\n"


@pytest.mark.parametrize(
    "command",
    [
        "mpirun -n 2 true",
        "mpirun -n 2 sh -c 'exit 7'",
        "mpirun -n 1 sh -c 'kill -SEGV $$'",
        "mpirun --no-such-option true",
        "mpirun -n 1 no-such-program",
        "mpirun -n 999 true",
    ],
)
def test_the_status_is_the_one_that_the_shell_sees(bed, command):
    done = bed.run(command, MPIBED_SITE="3: mpirun")
    job = bed.job
    assert (job.status, job.site, job.launcher, job.singleton) == (done.returncode, "3: mpirun", None, False)


def test_version_and_help_are_no_jobs(bed):
    bed.lines("mpirun --version; mpirun --help")
    assert read_jobs(bed.trace) == []


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("", 0),
        ("MPI.Finalize()", 0),
        ("os.fork() or exit(); os.wait()", 0),
        ("1 / 0", 1),
        ("import sys; sys.excepthook = print; 1 / 0", 1),
        ("world.Abort(5)", 5),
        ("world.Abort(0)", 1),
        ("os.kill(os.getpid(), 9)", None),
    ],
)
def test_a_singleton_records_how_it_ended(bed, rest, status):
    bed.run("python prog.py", MPI + rest, MPIBED_SITE="here")
    job = bed.job
    assert (job.singleton, job.site, job.status, job.launcher is None) == (
        True,
        "here",
        status,
        status is not None,
    )


def test_a_singleton_that_does_not_finalize_has_failed(bed):
    bed.run("python prog.py", "import mpi4py; mpi4py.rc.finalize = False\n" + MPI)
    assert bed.job.status == 1


@pytest.mark.parametrize(("step", "slow"), [("world.Barrier()", True), ("world.Iprobe()", False)])
def test_a_job_that_still_moves_at_its_time_limit_is_slow(bed, step, slow):
    done = bed.run("mpirun -n 2 --timeout 3 python prog.py", f"{MPI}while True: {step}")
    assert (bed.job.slow, bed.job.status) == (slow, done.returncode)
