"""Deadlocks are explained, slow ranks are left alone, and a time limit gives the same picture."""

import pytest

from tests.harness.host import skip_without

PRELUDE = (
    "import signal, threading, time\nfrom mpi4py import MPI\nworld = MPI.COMM_WORLD\nrank = world.rank\n"
)

DEADLOCKS = {
    "cycle": (
        "world.recv(source=(rank + 1) % 3, tag=7)",
        [
            "rank 2 on n2: in recv, at prog.py:5",
            "      world.recv(source=(rank + 1) % 3, tag=7)",
            "from rank 0, tag 7, on MPI_COMM_WORLD",
            "Wait cycle: rank 0 -> rank 1 -> rank 2 -> rank 0.",
        ],
    ),
    "large sends": (
        "world.Send(bytes(1 << 22), (rank + 1) % 3)",
        ["in Send", "a send to rank 1, tag 0", "Wait cycle"],
    ),
    "mismatched collective": (
        "world.Barrier() if rank else world.Bcast(bytearray(1), root=1)",
        ["Mismatched collective on MPI_COMM_WORLD:", "0 is in bcast with root 1; ranks 1-2 are in barrier."],
    ),
    "skipped collective": (
        "rank == 1 or world.Ibarrier().Wait()",
        ["of 3 ranks, only ranks 0,2 are in", "rank 1 on n1: in MPI_Finalize", "Rank 1 is in MPI_Finalize"],
    ),
    "an exchange and a generalized request": (
        "world.Sendrecv(b'', 1, 0, None, 2, 5) if rank == 0 else MPI.Grequest.Start().Wait()",
        ["in Sendrecv", "a receive from rank 2, tag 5", "waits for a generalized request"],
    ),
    "another communicator": (
        "back = world.Split(0, -rank); back.name = 'back'\nback.Probe() if rank else back.recv(source=0)",
        ["from rank 0 (world rank 2), any tag, on back", "a probe from any rank"],
    ),
    "object reduction": (
        "world.allreduce(1)\nworld.allreduce(1) if rank else world.Dup()",
        ["Mismatched collective on MPI_COMM_WORLD: rank 0 is in Dup; ranks 1-2 are in allreduce."],
    ),
    "window": (
        "win = MPI.Win.Allocate(8, comm=world)\nwin.Lock(0); win.Flush(0); world.Barrier()",
        ["in Barrier on MPI_COMM_WORLD", "waits for a lock at rank 0, on window 0", "Wait cycle"],
    ),
    "locks in a shared segment": (
        "node = world.Split_type(MPI.COMM_TYPE_SHARED); win = MPI.Win.Allocate(8, comm=node)\n"
        "win.Lock(node.rank); world.Barrier(); rank == 2 or win.Lock(1 - rank)",
        ["waits for a lock at rank 1, on window 0", "Wait cycle: rank 0 -> rank 1 -> rank 0."],
    ),
    "start with no post": (
        "win = MPI.Win.Allocate(8, comm=world)\n"
        "win.Start(world.group.Incl([1 - rank])) if rank < 2 else win.Fence()",
        ["a Post from rank 1, on window 0", "in Fence on window 0", "cycle: rank 0 -> rank 1 -> rank 0."],
    ),
    "threads that wait for threads": (
        "done = threading.Event(); thread = threading.Thread(target=lambda: world.recv(tag=1))\n"
        "thread.start(); [thread.join, done.wait, int][rank]()",
        ["Deadlock", *(f"rank {rank}: in recv, at prog.py:5" for rank in ("0 on n1", "1 on n1", "2 on n2"))],
    ),
    "an idle thread pool": (
        "from concurrent.futures import ThreadPoolExecutor; pool = ThreadPoolExecutor(2)\n"
        "pool.submit(int).result(); pool.submit(world.recv, tag=1).result() if rank else world.recv(tag=2)",
        ["Deadlock", "tag 1", "tag 2"],
    ),
    "an idle native thread": (
        "import ctypes; libc = ctypes.CDLL(None); gate = ctypes.create_string_buffer(64)\n"
        "libc.pthread_create(ctypes.create_string_buffer(8), None, libc.sem_wait, gate); world.recv(tag=1)",
        ["Deadlock"],
    ),
    "every thread": (
        "threading.Thread(target=lambda: world.recv(tag=1)).start()\nworld.recv(tag=2)",
        ["tag 1", "tag 2", "prog.py:5", "prog.py:6"],
    ),
}

SLOW = """
def pause(): time.sleep(0.7)
def compute():
    end = time.monotonic() + 0.7
    while time.monotonic() < end: pass
for wait in (pause, compute):
    if rank == 1: wait()
    world.Barrier()
if rank == 1:
    threading.Thread(target=lambda: (pause(), world.send(0, 0))).start()
    world.recv(source=0)
else:
    world.send(world.recv(source=1), 1)
thread = threading.Thread(target=lambda: world.recv(source=rank, tag=8))
thread.start()
thread.join(0.4) if rank else threading.Event().wait(0.4)
world.send(0, rank, tag=8)
thread.join()
def leave(*_): raise TimeoutError
request = world.irecv(tag=9)
signal.signal(signal.SIGALRM, leave)
signal.setitimer(signal.ITIMER_REAL, 0.7)
try: request.wait()
except TimeoutError: request.Cancel()
if rank == 1: pause()
print("finished")
"""

SEND_LATER = "def send(*_): world.send(0, 1 - rank)\n"
WAYS_OUT = {
    "a native thread": (
        "import ctypes; later = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: (time.sleep(1), send()))\n"
        "ctypes.CDLL(None).pthread_create(ctypes.create_string_buffer(8), None, later, None)"
    ),
    "a child": (
        "import subprocess; signal.signal(signal.SIGCHLD, send); child = subprocess.Popen(['sleep', '1'])"
    ),
    "a signal from the script": (
        "signal.signal(signal.SIGUSR1, send); world.Barrier(); open('ready', 'w').close()"
    ),
}

STALLED = f"""{PRELUDE}print("unfinished line", end="", flush=True)
world.Barrier()
open(f"arrived{{rank}}", "w").close()
time.sleep(600) if rank else world.recv(source=1, tag=3)
"""


@pytest.mark.parametrize("name", DEADLOCKS)
def test_a_deadlock_is_explained(bed, name):
    code, expected = DEADLOCKS[name]
    done = bed.run("mpirun --timeout 60 --host n1:2,n2 python prog.py", PRELUDE + code)
    assert done.returncode == 110
    assert [text for text in expected if text not in done.stderr] == []
    assert bed.job.hang in done.stderr
    assert (bed.job.signals, bed.job.faults) == ({}, [])
    bed.assert_nothing_is_left()


def test_a_singleton_explains_its_own_deadlock(bed):
    done = bed.run("python prog.py", PRELUDE + "world.recv(source=0, tag=4)")
    assert (done.returncode, "Wait cycle: rank 0 -> rank 0." in bed.job.hang) == (110, True)
    bed.assert_nothing_is_left()


@skip_without("F_SETSIG")
def test_a_singleton_can_be_asked_for_the_picture(bed):
    singleton = bed.start("exec python prog.py", PRELUDE + "open('arrived', 'w'); time.sleep(600)")
    bed.wait_while_running(singleton, (bed.home / "arrived").exists)
    assert bed.run("mpibed-show-ranks").returncode == 0
    assert "rank 0 on n1: running, outside MPI, at prog.py:5" in (bed.job.hang or "")
    assert singleton.poll() is None


def test_slow_ranks_are_never_reported(bed):
    assert bed.lines("mpirun --host n1,n2 python prog.py", PRELUDE + SLOW) == ["finished"] * 2


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=skip_without("waitid")) if name == "a child" else name for name in WAYS_OUT],
)
def test_a_rank_that_something_else_will_wake_is_not_blocked(bed, name):
    program = f"{PRELUDE}{SEND_LATER}{WAYS_OUT[name]}\nworld.recv(); print('woken')"
    # The pause gives a false report the time to come.
    poke = "until [ -e ready ]; do sleep 0.01; done; sleep 1; kill -USR1 $!;" if "script" in name else ""
    assert bed.lines(f"mpirun -n 2 python prog.py & {poke} wait $!", program) == ["woken"] * 2


def test_the_time_limit_shows_where_each_rank_is(bed):
    done = bed.run("mpirun -n 2 sleep 600", MPIEXEC_TIMEOUT="1", MPIBED_SERIES="4.1")
    assert (done.returncode, "Timeout: 1 seconds" in done.stderr) == (110, True)
    assert "rank 1 on n1: running, before MPI_Init" in bed.job.hang
    bed.assert_nothing_is_left()


def test_another_process_can_ask_for_the_picture(bed):
    mpirun = bed.start("exec mpirun --host n1,n2 python prog.py", STALLED)
    bed.wait_while_running(mpirun, lambda: len(list(bed.home.glob("arrived*"))) == 2)
    assert bed.run("mpibed-show-ranks").returncode == 0
    assert "rank 0 on n1: in recv, at prog.py:8" in bed.job.hang
    assert "rank 1 on n2: running, outside MPI, at prog.py:8" in bed.job.hang
    assert mpirun.poll() is None
    mpirun.kill()
    assert bed.finish(mpirun).stdout == "unfinished line" * 2
    bed.assert_nothing_is_left()
