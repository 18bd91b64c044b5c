"""`mpibed-progress`, asked while a job runs."""

from itertools import islice, pairwise

import pytest

from tests.harness.host import skip_without
from tests.harness.support import wait_for

MPI = "from mpi4py import MPI; world = MPI.COMM_WORLD"
needs_cpu_times = skip_without("/proc")


def tokens(bed, launcher, start, step):
    program = f"import time\n{start}\nopen('ready', 'w').close()\nwhile True: {step}"
    process = bed.start(f"{launcher} python prog.py", program)
    bed.wait_while_running(process, (bed.home / "ready").exists)
    while True:
        yield bed.lines("sleep 0.2; mpibed-progress")


@pytest.mark.parametrize(
    ("launcher", "start", "step"),
    [
        ("mpirun -n 2", MPI, "time.sleep(0.05); world.Barrier()"),
        ("", MPI, "time.sleep(0.05); world.Barrier()"),
        pytest.param("mpirun -n 2", MPI, "world.rank and world.recv()", marks=needs_cpu_times),
        pytest.param("mpirun -n 1 sh -c '\"$@\"; :' -", "", "pass", marks=needs_cpu_times),
    ],
)
def test_the_token_changes_while_a_rank_moves_or_computes(bed, launcher, start, step):
    assert all(one != other for one, other in pairwise(islice(tokens(bed, launcher, start, step), 3)))
    assert bed.job.hang is None


@pytest.mark.parametrize(
    "step", ["world.Iprobe()", "MPI.Request.Testany([])", "world.recv() if world.rank else time.sleep(0.1)"]
)
def test_the_token_stays_while_ranks_poll_wait_or_sleep(bed, step):
    pairs = pairwise(tokens(bed, "mpirun -n 2", MPI, step))
    wait_for(lambda: len(set(map(tuple, next(pairs)))) == 1)
    assert all(one == other for one, other in islice(pairs, 2))


def test_a_job_that_came_and_went_changes_the_token(bed):
    first, second, third = bed.run("p=mpibed-progress; $p; mpirun -n 1 true; $p; $p").stdout.split()
    assert first != second == third
