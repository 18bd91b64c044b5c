import pytest

from tests.runtime.api.sources import program_files

OPEN = """\
from mpi4py import MPI
world = MPI.COMM_WORLD
file = MPI.File.Open(world, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
"""


@pytest.mark.parametrize(("hosts", "series"), [("n1:3", "4.1"), ("n1:2,n2", "5.0")])
def test_files(mpi, hosts, series):
    files = program_files(__file__, "files.py")
    run = mpi(f"mpirun --host {hosts} python files.py", files, {"nodes": 2}, f"python@{series}")
    checks = files["files.py"].count("\ndef check_")
    assert sorted(run.stdout.splitlines()) == [f"rank {rank} passed {checks}" for rank in range(3)]


@pytest.mark.parametrize("call", ["Write_all", "Read_all", "Write_ordered"])
def test_a_collective_call_that_one_rank_skips_is_a_deadlock(mpi, call):
    program = f"{OPEN}if world.rank:\n    file.{call}(bytearray(4))\nfile.Close()\n"
    run = mpi("mpirun -n 2 python p.py", {"p.py": program}, check=False)
    assert "deadlock" in run.stderr.lower()
    assert all(text in run.stderr for text in (call, "p.py:5", "Close", "p.py:6", "file data")), run.stderr


def test_a_collective_read_counts_each_ranks_own_bytes(mpi):
    program = f"""{OPEN}
file.Set_size(5)
status = MPI.Status()
file.Read_at_all(3 * world.rank, bytearray(3), status)
print(world.rank, status.count)
"""
    run = mpi("mpirun --oversubscribe -n 3 python p.py", {"p.py": program})
    assert sorted(run.stdout.splitlines()) == ["0 3", "1 2", "2 0"]


@pytest.mark.parametrize("choice", ["^ompio", "romio341"])
def test_asking_for_romio_is_a_skip(mpi, choice):
    run = mpi(f"mpirun -n 1 --mca io {choice} python p.py", {"p.py": OPEN}, check=False)
    assert run.outcome == "skipped"
    assert "romio" in run.reason.lower()


def test_a_job_without_files_does_not_load_the_framework(mpi):
    program = "import sys\nfrom mpi4py import MPI\nprint([m for m in sys.modules if 'runtime.io.' in m])"
    assert mpi("mpirun -n 2 python p.py", {"p.py": program}).stdout.splitlines() == ["[]", "[]"]


@pytest.mark.parametrize(("buffering", "nbytes"), [("true", 2), ("false", 4)])
def test_without_collective_buffering_no_rank_reads_for_another(mpi, buffering, nbytes):
    """The defect shows only where one rank sieves the pieces of several."""
    program = f"""{OPEN}
file.Set_size(4)
file = MPI.File.Open(world, "data", info=MPI.Info.Create({{"collective_buffering": "{buffering}"}}))
status = MPI.Status()
file.Read_at_all(world.rank, bytearray(1 if world.rank else 4), status)
world.rank or print(status.count)
"""
    run = mpi("mpirun -n 2 python p.py", {"p.py": program}, target="python+sieve-ends-at-last-piece")
    assert run.stdout == f"{nbytes}\n"


def test_a_failure_of_the_aggregator_reaches_every_rank(mpi):
    """A directory opens for reading, but cannot be read."""
    program = f"""{OPEN}
try:
    MPI.File.Open(world, ".").Read_all(bytearray(1))
except MPI.Exception as error:
    print(error.Get_error_class() == MPI.ERR_OTHER)
"""
    assert mpi("mpirun -n 2 python p.py", {"p.py": program}).stdout.split() == ["True", "True"]
