"""`mpi4py.futures`, `mpi4py.bench`, and what a stuck lock of `mpi4py.util.sync` reports."""

import re

import pytest

TASKS = """\
from typing import NamedTuple
from mpi4py import MPI, futures

class Square(NamedTuple):
    value: int

def square(number):
    return Square(number * number)

def workers():
    return futures.get_comm_workers().allreduce(1)

def use(executor):
    print([each.value for each in executor.map(square, range(5), chunksize=2)])
    print(sorted(executor.starmap(pow, [(2, 3), (3, 2)], unordered=True, buffersize=1)))
    print([task.result() for task in [executor.submit(workers) for _ in range(executor.num_workers)]])
    print(type(executor.submit(divmod, 1, 0).exception()).__name__)
    print(executor.submit(open, __file__).exception() is not None, executor.submit(abs, -1).result())

if __name__ == "__main__":
    with futures.{executor} as executor:
        if executor:
            use(executor)
"""
OUTPUT = ["[0, 1, 4, 9, 16]", "[8, 9]", "[2, 2]", "ZeroDivisionError", "True 1"]


@pytest.mark.parametrize(
    ("command", "executor"),
    [
        ("-n 3 python p.py", "MPICommExecutor(root=1)"),
        ("-n 3 python -m mpi4py.futures p.py", "MPIPoolExecutor()"),
        ("-n 1 python p.py", "MPIPoolExecutor(2)"),
    ],
)
def test_tasks_run_on_the_worker_ranks(mpi, command, executor):
    run = mpi(f"mpirun --oversubscribe {command}", {"p.py": TASKS.format(executor=executor)})
    assert run.stdout.splitlines() == OUTPUT


def test_workers_that_nobody_shut_down_end_with_the_program(mpi):
    program = "from mpi4py.util import pool\nif __name__ == '__main__':\n"
    program += "    print(pool.Pool(2).map(abs, [-1, -2, 3]))\n"
    assert mpi("mpirun --oversubscribe -n 1 python p.py", {"p.py": program}).stdout == "[1, 2, 3]\n"


def test_a_program_with_no_main_guard_does_not_spawn_for_ever(mpi):
    program = "from mpi4py.futures import MPIPoolExecutor\nMPIPoolExecutor(1).submit(abs, 1).result()\n"
    run = mpi("mpirun --oversubscribe -n 1 python p.py", {"p.py": program}, check=False)
    assert run.exit == 1
    assert 'under if __name__ == "__main__"' in run.stderr


def test_a_mutex_that_is_never_released_is_a_deadlock(mpi):
    program = "from mpi4py import MPI\nfrom mpi4py.util import sync\nworld = MPI.COMM_WORLD\n"
    program += "sync.Mutex(comm=world).acquire()\nworld.Barrier()\n"
    run = mpi("mpirun -n 2 python p.py", {"p.py": program}, check=False)
    assert "deadlock" in run.stderr.lower()
    assert "in acquire, at p.py:4" in run.stderr


def test_the_benchmarks(mpi):
    commands = ["helloworld", "ringtest -n 8 -l 3", "pingpong -m 2 -n 4 -l 5 -o --no-header"]
    run = mpi("\n".join(f"mpirun -n 2 python -m mpi4py.bench {command}" for command in commands))
    lines = run.stdout.splitlines()
    assert sorted(lines[:2]) == [f"Hello, World! I am process {rank} of 2 on n1." for rank in range(2)]
    assert re.fullmatch(r"time for 3 loops = \S+ seconds \(2 processes, 8 bytes\)", lines[2])
    assert [(line.split()[0], line.split()[-1]) for line in lines[3:]] == [("2", "5"), ("4", "5")]
