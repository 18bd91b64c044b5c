"""Starting and ending MPI, `mpi4py.rc`, `python -m mpi4py`, and what is not modelled."""

import importlib.util

import pytest

BY_HAND = """
import mpi4py.rc
mpi4py.rc(initialize=False)
from mpi4py import MPI
print(MPI.Is_initialized(), MPI.Init_thread(MPI.THREAD_FUNNELED), MPI.Query_thread(), MPI.Is_thread_main())
try:
    MPI.Init()
except MPI.Exception as error:
    print(error.error_class == MPI.ERR_OTHER)
goodbye = lambda comm, key, value: print("goodbye", MPI.Is_finalized(), comm.allreduce(value))
MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=goodbye), 5)
assert MPI.Wtime() < MPI.Wtime() + MPI.Wtick()
MPI.Finalize()
print(MPI.Is_finalized())
MPI.COMM_WORLD.Barrier()
"""

LEFT_WAITING = """
import sys
from mpi4py import MPI, run
if MPI.COMM_WORLD.rank == 1:
    {}
MPI.COMM_WORLD.Barrier()
"""


def test_the_package_never_shadows_a_real_mpi4py():
    found = importlib.util.find_spec("mpi4py")
    assert found is None or "mpibed" not in found.origin


def test_starting_and_ending_by_hand(mpi):
    run = mpi("mpirun -n 1 python p.py", {"p.py": BY_HAND}, check=False)
    assert run.stdout.splitlines() == ["False 1 1 True", "True", "goodbye False 5", "True"]
    assert run.exit == 1
    assert "after MPI_FINALIZE" in run.stderr


def test_settings_from_the_environment_and_the_command_line(mpi):
    show = "import sys; from mpi4py import MPI; print(MPI.Query_thread(), MPI.pickle.PROTOCOL, sys.argv[1:])"
    script = """
    MPI4PY_RC_THREAD_LEVEL=Serialized MPI4PY_PICKLE_PROTOCOL=2 python p.py
    python -m mpi4py -rc threads=no,fast_reduce=0 p.py a
    python -m mpi4py --rc=thread_level=funneled -m p b
    python -m mpi4py.run -rc thread_level=many -c "$(cat p.py)" c
    python -m mpi4py - d < p.py
    for query in --version --mpi-vendor --mpi-std-version; do python -m mpi4py $query; done
    for misuse in --what "-rc colour=red p.py" -m absent.py; do python -m mpi4py $misuse; echo $?; done
    """
    run = mpi(script, {"p.py": show}, target="python@4.1", check=False)
    settings = ["2 2 []", "0 5 ['a']", "1 5 ['b']", "3 5 ['c']", "3 5 ['d']"]
    assert run.stdout.splitlines() == [*settings, "mpi4py 4.1.2", "mpibed 4.1.8", "MPI 3.1", *"2222"]
    for message in ("thread_level is 'many'; choose from", "unknown option --what", "no setting 'colour'"):
        assert message in run.stderr


@pytest.mark.parametrize(
    ("python", "statement", "status", "message"),
    [
        ("python -m mpi4py", "sys.exit(7)", 7, "MPI_ABORT"),
        ("python -m mpi4py", "1 / 0", 1, "ZeroDivisionError"),
        ("python", "sys.exit(run.set_abort_status(KeyboardInterrupt()))", 130, "ABORT"),
        ("python -m mpi4py", "raise KeyboardInterrupt", 130, "MPI_ABORT"),
        ("python", "MPI.COMM_WORLD.Abort(9)", 9, "MPI_ABORT"),
        ("python", "MPI.COMM_WORLD.send(0, 5)", 1, "mpi4py.MPI.Exception: MPI_ERR_RANK: invalid rank"),
        ("python -m mpi4py -rc errors=fatal", "MPI.COMM_WORLD.Send(b'', 5)", 6, "error occurred in MPI_Send"),
        ("python -m mpi4py -rc errors=default", "MPI.INT.Free()", 3, "MPI_ERRORS_ARE_FATAL"),
    ],
)
def test_one_rank_ends_the_job(mpi, python, statement, status, message):
    run = mpi(f"mpirun -n 2 {python} p.py", {"p.py": LEFT_WAITING.format(statement)}, check=False)
    assert (run.exit, run.hang) == (status, False)
    assert message in run.stderr


def test_what_is_not_modelled_is_named_and_skips_the_run_even_if_caught(mpi):
    refused = {
        "MPI.SESSION_NULL.Flush_buffer()": "MPI 4.1 buffers of sessions (MPI.Session.Flush_buffer)",
        "world.Revoke()": "ULFM (MPI.Comm.Revoke)",
        "mpi4py.get_include()": "mpi4py's C interface (mpi4py.get_include)",
    }
    program = "import mpi4py.typing\nfrom mpi4py import MPI\nworld = MPI.COMM_WORLD\n"
    for statement in refused:
        program += f"try: {statement}\nexcept NotImplementedError as error: print(error)\n"
    run = mpi("mpirun -n 1 python p.py", {"p.py": program}, check=False)
    assert [line.partition(" is not modelled")[0] for line in run.stdout.splitlines()] == list(
        refused.values()
    )
    assert (run.exit, run.outcome) == (0, "skipped")
    assert "ULFM" in run.reason


def test_only_a_rank_that_initialized_has_to_finalize(mpi):
    forks = (
        "import os, sys; from mpi4py import MPI; os.fork() or sys.exit(); os.wait(); MPI.COMM_WORLD.Barrier()"
    )
    asks = "from mpi4py import MPI; print(MPI.get_vendor()[0])"
    script = f"mpirun -n 2 python -c '{forks}' && mpirun -n 1 -x MPI4PY_RC_INITIALIZE=0 python -c '{asks}'"
    assert mpi(script).stdout == "mpibed\n"


def test_small_programs_do_without_numpy(mpi):
    program = """
import sys, array
from mpi4py import MPI
total = array.array("d", [1.5])
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, total)
print(total[0], MPI.COMM_WORLD.allreduce(1), "num" + "py" in sys.modules)
"""
    assert mpi("mpirun -n 2 python p.py", {"p.py": program}).stdout == "3.0 2 False\n" * 2


ALIASES = """
import numpy
from mpi4py import MPI
for name in ("Allreduce", "Iallreduce", "Reduce", "Scan"):
    for count in (0, 1, 2):
        items = numpy.ones(2)
        try:
            request = getattr(MPI.COMM_WORLD, name)(items[:count], items[:count])
            request and request.Wait()
        except MPI.Exception as error:
            print(name, count, MPI.Get_error_string(error.Get_error_class()).partition(":")[0])
"""


@pytest.mark.parametrize("target", ["python", pytest.param("openmpi@5.0.10", marks=pytest.mark.releases)])
def test_one_buffer_as_both_arguments_is_refused_where_open_mpi_refuses_it(mpi, target):
    assert mpi("mpirun -n 1 python p.py", {"p.py": ALIASES}, target=target).stdout.splitlines() == [
        "Allreduce 2 MPI_ERR_BUFFER",
        "Iallreduce 2 MPI_ERR_BUFFER",
        "Reduce 1 MPI_ERR_ARG",
        "Reduce 2 MPI_ERR_ARG",
    ]
