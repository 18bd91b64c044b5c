"""Kill each kind of process in each phase of a job: it ends, says why, and leaves nothing behind."""

import os
import signal
import socket
import stat
from contextlib import ExitStack

import pytest

from tests.harness.backends.held import PHASES, THROUGH_PHASES

# Each rank says when it has reached the phase.
PROGRAM = """
import os, sys, time
rank, phase = int(os.environ["OMPI_COMM_WORLD_RANK"]), sys.argv[1]
def reach(name, holds):
    if name == phase:
        with open(f"draft{rank}", "w") as file:
            print(os.getpid(), os.getppid(), file=file)
        os.rename(f"draft{rank}", f"rank{rank}")
        if holds:
            time.sleep(600)
"""

CAUSES = {
    "rank": (137, "on node n2 exited on signal 9"),
    "daemon": (1, "lost communication with the daemon on n2 (killed by SIGKILL)"),
    "mpirun": (-9, "lost mpirun"),
}


def start_and_hold(bed, phase):
    mpirun = bed.start(f"exec mpirun --host n1,n2:2 python prog.py {phase}", PROGRAM + THROUGH_PHASES)
    bed.wait_while_running(mpirun, lambda: len(list(bed.home.glob("rank?"))) == 3)
    rank, daemon = map(int, (bed.home / "rank1").read_text().split())
    return mpirun, {"rank": rank, "daemon": daemon, "mpirun": mpirun.pid}


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("victim", CAUSES)
def test_a_kill_ends_the_job_with_its_cause(bed, victim, phase):
    mpirun, pids = start_and_hold(bed, phase)
    os.kill(pids[victim], signal.SIGKILL)
    done = bed.finish(mpirun)
    status, cause = CAUSES[victim]
    assert (done.returncode, cause in done.stderr) == (status, True)
    bed.assert_nothing_is_left()
    assert bed.job.signals == ({1: "SIGKILL"} if victim == "rank" else {})
    assert bool(bed.job.faults) == (victim != "rank")
    assert bed.job.hang is None


def test_a_daemon_killed_before_it_reports_is_a_fault(bed):
    bed.write("agent", "#!/bin/sh\nkill -9 $$")
    assert bed.run("mpirun --mca plm_rsh_agent ./agent --host n1,n2 true").returncode == 1
    assert "daemon on n2" in bed.job.faults[0]
    bed.assert_nothing_is_left()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 1), (signal.SIGUSR1, 128 + signal.SIGUSR1)])
def test_signals_to_mpirun_end_the_job_or_reach_the_ranks(bed, number, status):
    mpirun, _ = start_and_hold(bed, "launch")
    mpirun.send_signal(number)
    assert bed.finish(mpirun).returncode == status
    assert not bed.job.faults
    bed.assert_nothing_is_left()


def test_shared_memory_that_cannot_be_written_is_a_fault(bed):
    done = bed.run("mpirun -n 2 true", MPIBED_SHM=str(bed.shm / "missing"))
    assert (done.returncode, "missing" in done.stderr, bool(bed.job.faults)) == (1, True, True)
    bed.assert_nothing_is_left()


def test_strangers_neither_get_in_nor_disturb_the_job(bed):
    program = """
        import os, time
        if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
            os.symlink(os.environ["MPIBED_PMIX_SERVER"].split(":")[0], "port")
        while not os.path.exists("go"):
            time.sleep(0.01)
        from mpi4py import MPI
        print(MPI.COMM_WORLD.allreduce(1))
    """
    mpirun = bed.start("mpirun -n 2 python prog.py", program)
    bed.wait_while_running(mpirun, (bed.home / "port").is_symlink)
    address = ("127.0.0.1", int(os.readlink(bed.home / "port")))
    assert {stat.S_IMODE(each.stat().st_mode) for each in bed.shm.iterdir()} == {0o700}
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(100)]
        wrong = stack.enter_context(socket.create_connection(address, 30))
        wrong.sendall(bytes(32))
        assert wrong.recv(1) == silent[0].recv(1) == b""
        (bed.home / "go").touch()
        done = bed.finish(mpirun)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2\n2\n", "")
