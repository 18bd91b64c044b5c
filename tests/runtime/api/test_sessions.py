"""Sessions: alone, beside MPI_Init, and opened again."""

import textwrap

import pytest

PRELUDE = """\
import mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
def comm_of(session, name):
    return MPI.Intracomm.Create_from_group(MPI.Group.Create_from_session_pset(session, name), name)
"""


def files(text):
    return {"p.py": PRELUDE + textwrap.dedent(text)}


@pytest.mark.parametrize(("launcher", "ranks"), [("mpirun -n 3", 3), ("", 1)])
def test_mpi_starts_again_for_each_session_and_for_mpi_init(mpi, launcher, ranks):
    program = files("""
        def count_in_a_session():
            session = MPI.Session.Init()
            count = comm_of(session, "mpi://WORLD").allreduce(1)
            session.Finalize()
            return count
        counts = [count_in_a_session(), count_in_a_session()]
        assert not MPI.Is_initialized()
        MPI.Init()
        counts += [count_in_a_session(), MPI.COMM_WORLD.allreduce(1)]
        outliving = MPI.Session.Init()
        MPI.Finalize()
        counts.append(comm_of(outliving, "mpi://WORLD").allreduce(1))
        outliving.Finalize()
        print(*counts, count_in_a_session())
    """)
    assert mpi(f"{launcher} python p.py", program).stdout.split() == [str(ranks)] * 6 * ranks


def test_process_sets_across_nodes(mpi):
    program = files("""
        session = MPI.Session.Init(MPI.Info.Create({"thread_level": "MPI_THREAD_MULTIPLE"}))
        assert session.Get_info()["thread_level"] == "MPI_THREAD_MULTIPLE"
        names = [session.Get_nth_pset(n) for n in range(session.Get_num_psets())]
        sizes = [session.Get_pset_info(name)["mpi_size"] for name in names]
        near = session.Create_group("mpix://SHARED")
        far = MPI.Group.Difference(session.Create_group("mpi://WORLD"), near)
        print(*sizes, MPI.Intercomm.Create_from_groups(near, 0, far, 0).allgather(near.rank))
        session.Finalize()
    """)
    run = mpi("mpirun --host n1:2,n2 python p.py", program, cluster={"nodes": 2})
    assert sorted(run.stdout.splitlines()) == ["3 1 1 [0, 1]", "3 1 2 [0]", "3 1 2 [0]"]


@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("pass", 1, "exiting improperly"),
        ("MPI.COMM_WORLD.Barrier()", 1, "before MPI_INIT"),
        ("session.Set_errhandler(MPI.ERRORS_ARE_FATAL); session.Create_group('none')", 13, "on session"),
    ],
)
def test_misuse_ends_the_job(mpi, statement, status, message):
    run = mpi("mpirun -n 1 python p.py", files(f"session = MPI.Session.Init()\n{statement}"), check=False)
    assert run.exit == status
    assert message in run.stderr


def test_the_older_series_has_none(mpi):
    run = mpi("python p.py", files("MPI.Session.Init()"), target="python@4.1", check=False)
    assert "NotImplementedError: Open MPI 4.1 has no MPI_Session_init" in run.stderr
