import pytest

from tests.runtime.api.sources import program_files

UCX = "--mca opal_common_ucx_tls any --mca opal_common_ucx_devices any"


@pytest.mark.parametrize(
    ("series", "options", "flavors", "windows"),
    [
        ("5.0", "-n 3", "create allocate dynamic shared", ["rdma", "sm", "rdma", "sm"]),
        ("5.0", "--host n1:2,n2:1", "create allocate dynamic", ["rdma"] * 3),
        ("5.0", f"-n 2 --mca osc ucx {UCX}", "create shared", ["ucx"] * 2),
        ("4.1", "--host n1:2,n2:1", "create dynamic", ["pt2pt"] * 2),
    ],
)
def test_every_mode_moves_the_right_data(mpi, series, options, flavors, windows):
    script = f"mpirun {options} python -m mpi4py -rc threads=no accesses.py {flavors}"
    run = mpi(script, program_files(__file__, "accesses.py"), {"nodes": 2}, f"python@{series}")
    assert {tuple(rank["windows"]) for rank in run.ranks} == {tuple(windows)}


def test_a_shared_window_is_used_while_its_owner_is_outside_mpi(mpi):
    program = """
from mpi4py import MPI
win = MPI.Win.Allocate(1, comm=MPI.COMM_WORLD)
if MPI.COMM_WORLD.rank == 0:
    while win.tomemory()[0] != 7:
        pass
else:
    win.Lock(0)
    win.Put(bytes([7]), 0)
    win.Unlock(0)
win.Free()
print("done")
"""
    assert mpi("mpirun -n 2 python p.py", {"p.py": program}).stdout == "done\ndone\n"


def test_a_rank_that_polls_a_window_serves_the_others(mpi):
    program = """
from mpi4py import MPI
world = MPI.COMM_WORLD
win, seen = MPI.Win.Create(bytearray(1), comm=world), bytearray(1)
win.Lock_all()
world.Barrier()
if world.rank == 0:
    world.send(None, 1)
    while not seen[0]:
        win.Rget(seen, 0).Wait()
else:
    world.recv(source=0)
    win.Accumulate([bytes([7]), MPI.UINT8_T], 0)
win.Unlock_all()
win.Free()
"""
    assert mpi("mpirun -n 2 python p.py", {"p.py": program}, timeout=20).exit == 0
