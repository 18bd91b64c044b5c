"""`--seed`: it changes the order within what MPI allows, and the same seed gives the same order."""

import shutil

import pytest

# Each rank is late by chance, so only the seed can make two jobs agree. The asserts are MPI's rules.
ORDERS = """
import random, time
from mpi4py import MPI

world, status, seen = MPI.COMM_WORLD, MPI.Status(), []
senders = range(1, world.size)

def dawdle():
    time.sleep(random.random() * 0.01)

def by_polling():
    misses = 0
    while not (message := world.improbe(tag=3)):
        misses += 1
    seen.append(misses)
    return message.recv()

def by_probing():
    world.probe(tag=2, status=status)
    return world.recv(source=status.source, tag=2)

for tag, receive in enumerate([lambda: world.recv(tag=1), by_probing, by_polling], 1):
    if world.rank:
        for number in range(3):
            dawdle()
            world.send((world.rank, number, bytes(70_000 * (number == 1))), 0, tag)
    else:
        got = [receive()[:2] for _ in range(3 * len(senders))]
        assert all([n for rank, n in got if rank == sender] == [0, 1, 2] for sender in senders), got
        seen.append(got)

for take in (MPI.Request.Waitany, MPI.Request.Waitsome, MPI.Request.Testany, MPI.Request.Testsome):
    dawdle()
    if world.rank:
        world.Ssend(b"x", 0, 4)
    else:
        requests = [world.Irecv(bytearray(1), sender, 4) for sender in senders]
        while any(requests):
            seen.append(take(requests))

# A receive that names its sender may not take what an earlier one from any source has to get.
if world.rank == 1:
    for number in range(3):
        world.send(number, 0, 5 + number)
elif world.rank == 0:
    requests = [world.irecv(), world.irecv(source=1)]
    world.probe(source=1, status=status)
    assert (status.tag, MPI.Request.waitall(requests), world.recv(source=1)) == (7, [0, 1], 2)
    print(seen)
"""

# The library's own receives from any source are held too.
LIBRARY = """
import array, threading
from mpi4py import MPI

world = MPI.COMM_WORLD
world.Create_dist_graph([world.rank], [1], [(world.rank + 1) % world.size]).Free()
window, old = MPI.Win.Allocate(8, comm=world), array.array("q", [0])
window.Fence()
window.Put(old, world.rank)
window.Fence(MPI.MODE_NOSUCCEED)
window.Lock(0)
window.Fetch_and_op(array.array("q", [1]), old, 0)
window.Unlock(0)
assert sorted(world.allgather(old[0])) == list(range(world.size))
window.Free()
barrier = world.Ibarrier()
while not barrier.Test():
    pass
threads = [threading.Thread(target=world.recv, kwargs={"tag": tag}) for tag in range(2)]
for thread in threads:
    thread.start()
for tag in range(2):
    world.ssend(None, (world.rank + 1) % world.size, tag)
for thread in threads:
    thread.join()
"""

IN_C = r"""
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int rank, from, index, got[3];
  MPI_Request requests[3];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int tag = 0; rank && tag < 2; tag++) MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
  for (int i = 0; !rank && i < 3; i++) {
    MPI_Recv(&from, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&got[i], 1, MPI_INT, i + 1, 1, MPI_COMM_WORLD, &requests[i]);
    printf("%d", from);
  }
  for (int i = 0; !rank && i < 3; i++) {
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    printf(i < 2 ? "%d" : "%d\n", got[index]);
  }
  return MPI_Finalize();
}
"""


def with_seeds(seeds, command):
    return f"set -e; for seed in {seeds}; do MPIBED_SEED=$seed mpirun --oversubscribe {command}; done"


def test_a_seed_gives_one_legal_order_whatever_the_timing(mpi):
    script = with_seeds("1 1 1 2 2", "--host n1:2,n2:2 python p.py")
    orders = mpi(script, {"p.py": ORDERS}, {"nodes": 2}).stdout.splitlines()
    assert orders == [orders[0]] * 3 + [orders[3]] * 2
    assert orders[0] != orders[3]


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_compiled_ranks_follow_the_seed(mpi):
    orders = mpi(f"mpicc p.c -o p; {with_seeds('1 2 3 1 2 3', '-n 4 ./p')}", {"p.c": IN_C}).stdout.split()
    assert orders[:3] == orders[3:]
    assert all(sorted(order[:3]) == sorted(order[3:]) == ["1", "2", "3"] for order in orders)
    assert len({order[:3] for order in orders}) > 1
    assert len({order[3:] for order in orders}) > 1


def test_windows_topologies_and_threads_work_under_a_seed(mpi):
    mpi(with_seeds("1 2", "--host n1:2,n2 python p.py"), {"p.py": LIBRARY}, {"nodes": 2})


def test_a_rank_that_waits_outside_mpi_does_not_hold_a_choice_for_ever(mpi):
    program = """
import os, time
from mpi4py import MPI
from mpibed_runtime.core.progress import PROGRESS

PROGRESS.chooser._patience = 0.05
if MPI.COMM_WORLD.rank:
    MPI.COMM_WORLD.send(1, 0)
    while not os.path.exists("got"):
        time.sleep(0.01)
else:
    MPI.COMM_WORLD.recv()
    open("got", "w").close()
"""
    mpi(with_seeds("1", "-n 2 python p.py"), {"p.py": program})


def test_a_deadlock_is_still_proved(mpi):
    program = "from mpi4py import MPI; w = MPI.COMM_WORLD; w.rank and w.send(1, 0); w.recv(); w.recv()"
    run = mpi(with_seeds("1", "-n 2 python p.py"), {"p.py": program}, check=False)
    assert (run.hang, "deadlock" in run.hang_report.lower()) == (True, True)


def test_without_a_seed_nothing_of_this_is_loaded(mpi):
    program = "from mpi4py import MPI; import sys; print([name for name in sys.modules if 'seeded' in name])"
    assert mpi("mpirun -n 1 python p.py", {"p.py": program}).stdout == "[]\n"
