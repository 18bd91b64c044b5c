"""The shared-memory transport when something is short or denied."""

import pytest

PRELUDE = """
import os, resource, time
from mpi4py import MPI
world = MPI.COMM_WORLD
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.01)
"""


def run_on(mpi, options, program, **keywords):
    return mpi(f"mpirun {options} python p.py", {"p.py": PRELUDE + program}, **keywords)


@pytest.mark.parametrize("polling", [1, 0])
def test_a_sender_outruns_a_receiver_that_is_outside_mpi(mpi, polling):
    """This overfills the ring and, without polling, the pipe too."""
    program = """
count = 15_000
if world.rank == 0:
    sends = [world.Isend(index.to_bytes(2), 1) for index in range(count)]
    assert not MPI.Request.Testall(sends)
    open("sent", "w").close()
    MPI.Request.Waitall(sends)
else:
    wait_for("sent")
    buffer = bytearray(2)
    print(all(world.Recv(buffer, 0) or int.from_bytes(buffer) == index for index in range(count)))
"""
    assert run_on(mpi, f"-n 2 --mca btl_sm_polling {polling}", program).stdout == "True\n"


def test_a_long_message_is_copied_once_without_its_sender_or_twice_if_that_is_denied(mpi):
    program = """
from mpibed_runtime.smsc import base
data = bytes(range(256)) * 4096
if world.rank == 0:
    send = world.Isend(data, 1)
    if base.AVAILABLE:
        wait_for("received")
    send.Wait()
    world.Send(data, 1)
    world.Send(data, 1)
else:
    def deny(*arguments, **keywords):
        denials.append(arguments)
        raise PermissionError
    denials = []
    for _ in range(3):
        buffer = bytearray(len(data))
        world.Recv(buffer, 0)
        assert buffer == data
        open("received", "w").close()
        base.copy_across = deny
    print(len(denials) == base.AVAILABLE)
"""
    assert run_on(mpi, "-n 2", program).stdout == "True\n"


def test_no_room_for_a_ring_is_a_named_fault(mpi):
    program = """
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
world.Barrier()
"""
    run = run_on(mpi, "-n 2", program, check=False)
    assert run.outcome == "error"
    assert "could not get shared memory" in run.reason


def test_descriptors_do_not_grow_with_peers(mpi):
    program = """
from mpibed_runtime.btl.sm import board
board._OPEN_DOORBELLS = 2
before = len(os.listdir("/dev/fd"))
for step in range(1, world.size):
    assert world.sendrecv(step, (world.rank + step) % world.size, step, recvtag=step) == step
print(len(os.listdir("/dev/fd")) - before)
"""
    run = run_on(mpi, "-n 12 --oversubscribe --bind-to none --mca btl_sm_polling 0", program)
    assert max(map(int, run.stdout.split())) <= 2


@pytest.mark.parametrize("options", ["", "--mca btl_sm_polling 0", "--mca btl self,tcp"])
def test_a_blocked_rank_sleeps_and_is_woken(mpi, options):
    program = """
from mpibed_runtime.core.progress import PROGRESS
world.Barrier()
if world.rank == 0:
    report = PROGRESS.watcher.blocked  # from here on the sleep has no timeout
    PROGRESS.watcher.blocked = lambda: (report(), open("asleep", "w").close())
    print(world.recv(source=1))
else:
    wait_for("asleep")
    world.send("awake", 0)
"""
    assert run_on(mpi, f"-n 2 {options}", program).stdout == "awake\n"
