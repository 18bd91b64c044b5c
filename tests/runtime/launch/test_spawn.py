"""Spawned jobs: where they run, how they talk to their parents, and how their failures end everything."""

import textwrap

import pytest

# One file is both parent and child. `spawn` starts more of it.
PRELUDE = """\
import os, sys
from mpi4py import MPI
world, parent = MPI.COMM_WORLD, MPI.Comm.Get_parent()
def spawn(ranks=1, *args, comm=world, command="python", **info):
    return comm.Spawn(command, [os.path.abspath(__file__), *args], ranks, MPI.Info.Create(info))
"""


def program(text):
    return PRELUDE + textwrap.dedent(text)


MERGED = program("""
    import numpy
    inter = parent or spawn(3)
    both = inter.Merge(high=bool(parent))
    assert both.allgather(bool(parent)) == [False] * (both.size - 3) + [True] * 3
    big = numpy.full(100_000, both.rank)
    both.Allreduce(MPI.IN_PLACE, big)
    assert (big == sum(range(both.size))).all()
    node = both.Split_type(MPI.COMM_TYPE_SHARED)
    window = MPI.Win.Allocate_shared(1, comm=node)
    window.tomemory()[0] = node.rank
    window.Fence()
    assert [window.Shared_query(rank)[0][0] for rank in range(node.size)] == list(range(node.size))
    window.Free()
    again = MPI.Intracomm.Create_from_group(both.group)
    print(again.rank, world.rank, world.size, node.size, MPI.Get_processor_name(), inter.name)
    inter.Disconnect()
    assert not MPI.Comm.Get_parent()
""")


@pytest.mark.parametrize("series", ["4.1", "5.0"])
def test_children_take_the_free_slots_and_merge_with_their_parents(bed, series):
    lines = bed.lines("mpirun --host n1:3,n2:2 -n 2 python prog.py", MERGED, MPIBED_SERIES=series)
    assert lines == [
        "0 0 2 3 n1 ",
        "1 1 2 3 n1 ",
        "2 0 3 3 n1 MPI_COMM_PARENT",
        "3 1 3 2 n2 MPI_COMM_PARENT",
        "4 2 3 2 n2 MPI_COMM_PARENT",
    ]
    assert [facts["host"] for facts in bed.job.ranks.values()] == ["n1", "n1", "n1", "n2", "n2"]
    assert bed.job.ranks[0]["btl"]["2"] == ["tcp"]  # though they share a node
    bed.assert_nothing_is_left()


def test_jobs_talk_under_a_pml_that_has_no_btl(bed):
    options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
    assert len(bed.lines(f"mpirun {options} --host n1:3,n2:2 -n 2 python prog.py", MERGED)) == 5
    assert {facts["pml"] for facts in bed.job.ranks.values()} == {"ucx"}


def test_a_singleton_gets_a_launcher_when_it_spawns(bed):
    lines = bed.lines("python prog.py", MERGED)
    assert lines == ["0 0 1 4 n1 ", *(f"{rank + 1} {rank} 3 4 n1 MPI_COMM_PARENT" for rank in range(3))]
    assert (bed.job.status, list(bed.job.ranks)) == (0, [0, 1, 2, 3])
    bed.assert_nothing_is_left()


def test_each_program_gets_its_own_info_and_may_be_a_script(bed):
    bed.write("tools/wrapped", '#!/bin/sh\nWRAPPED=yes exec python "$@"\n')
    source = program("""
        if parent:
            given = [os.environ.get(name) for name in ("ONE", "TWO", "WRAPPED")]
            attributes = world.Get_attr(MPI.APPNUM), world.Get_attr(MPI.UNIVERSE_SIZE)
            print(*attributes, MPI.Get_processor_name(), os.path.basename(os.getcwd()), *given, sys.argv[1:])
        else:
            infos = [{"host": "n2", "wdir": "tools", "env": "ONE=1\\nTWO=2"}, {"path": "tools", "host": "n1"}]
            arguments, codes = [[os.path.abspath(__file__), word] for word in (":", "-n")], []
            world.Spawn_multiple(["python", "wrapped"], arguments, 1, map(MPI.Info.Create, infos), 0, codes)
            assert codes == [[0], [0]]
    """)
    assert bed.lines("mpirun --host n1:2,n2:2 -n 1 python prog.py", source) == [
        "0 4 n2 tools 1 2 None [':']",
        "1 4 n1 home None None yes ['-n']",
    ]


@pytest.mark.parametrize(("series", "line"), [("4.1", "[2,0]<stdout>:1 self,tcp"), ("5.0", "None self,tcp")])
def test_what_a_child_keeps_of_the_command_line(bed, series, line):
    source = program('print(os.environ.get("X"), os.environ["OMPI_MCA_btl"]) if parent else spawn()')
    command = "mpirun --tag-output -x X=1 --mca btl self,tcp -n 1 python prog.py"
    assert bed.lines(command, source, MPIBED_SERIES=series) == [line]


def test_slots_come_back_and_children_spawn_in_turn(bed):
    source = program("""
        if sys.argv[1:] == ["leaf"]:
            parent.send(world.rank, 0)
        elif parent:
            parent.send(spawn(1, "leaf").recv() + 1, 0)
        else:
            print([spawn().recv() for _ in range(3)])
    """)
    assert bed.lines("mpirun --host n1:3 -n 1 python prog.py", source) == ["[1, 1, 1]"]


TRIES = """
    if not parent:
        try:
            print(spawn({}).remote_size)
        except MPI.Exception as error:
            print(error.Get_error_class() == MPI.ERR_SPAWN)
"""


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("3", 1, "not enough slots"),
        ("2, command='only-on-n1', map_by='node'", 66, "unable to find"),
        ("1, map_by='sideways'", 213, "not recognized"),
        ("1, **{'add-host': 'n3'}", 1, "not modelled: the info key add-host"),
    ],
)
def test_a_spawn_that_fails_raises_on_every_parent(bed, arguments, status, message):
    bed.write("n1/only-on-n1", "#!/bin/sh\nexec sleep 60\n")
    bed.write(bed.base / "ssh", f'#!/bin/sh\nPATH=${{PATH#*:}} exec "{bed.base}/bin/ssh" "$@"\n')
    command = "PATH=$HOME/n1:$PATH OMPI_MCA_plm_ssh_agent=../ssh mpirun --host n1:2,n2:2 --map-by node -n 2"
    done = bed.run(f"{command} python prog.py", program(TRIES.format(arguments)))
    assert (done.returncode, done.stdout.split()) == (status, ["True", "True"])
    assert message in done.stderr
    assert bool(bed.job.unmodelled) == ("not modelled" in message)
    bed.assert_nothing_is_left()


@pytest.mark.parametrize(
    ("option", "arguments"), [("--oversubscribe", "2"), ("", "2, map_by=':oversubscribe'")]
)
def test_either_job_may_allow_oversubscription(bed, option, arguments):
    assert bed.lines(f"mpirun --host n1 {option} python prog.py", program(TRIES.format(arguments))) == ["2"]


@pytest.mark.parametrize("launcher", ["mpirun -n 1", ""])
@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("world.Abort(7)", 7, "MPI_ABORT was invoked on rank 1"),
        ("os.kill(os.getpid(), 9)", 137, "exited on signal 9"),
        ("parent.recv()", 110, "rank 1 on n1: in recv, at prog.py:6"),
    ],
)
def test_a_childs_fate_ends_its_parent(bed, launcher, statement, status, message):
    done = bed.run(f"{launcher} python prog.py", program(f"{statement} if parent else spawn().recv()"))
    assert (done.returncode, bed.job.status) == (status, status)
    assert message in done.stderr
    assert "Rank 1 was spawned: it is rank 0 of job 2." in done.stderr
    assert bed.job.signals == ({1: "SIGKILL"} if status == 137 else {})
    bed.assert_nothing_is_left()


def test_children_end_with_a_singleton_that_is_killed(bed):
    source = program("__import__('time').sleep(60) if parent else (spawn(), os.kill(os.getpid(), 9))")
    assert bed.run("python prog.py; echo $?", source).stdout == "137\n"


def test_two_jobs_find_each_other_by_a_published_name(bed):
    source = program("""
        import socket
        def error_of(call, *arguments):
            try:
                call(*arguments)
            except MPI.Exception as error:
                return error.Get_error_class()
        if not parent:
            server = spawn(1, "server")
            port = server.recv()
            print(spawn(2, "client").recv(source=0), server.recv())
            assert error_of(world.Connect, port) == MPI.ERR_PORT
            assert error_of(MPI.Lookup_name, "service") == MPI.ERR_NAME
            assert error_of(MPI.Unpublish_name, "service", port) == MPI.ERR_SERVICE
        elif sys.argv[1] == "server":
            port = MPI.Open_port()
            MPI.Publish_name("service", port)
            parent.send(port, 0)
            clients = world.Accept(port)
            MPI.Unpublish_name("service", port)
            MPI.Close_port(port)
            parent.send(clients.allgather("hello"), 0)
        else:
            heard = world.Connect(MPI.Lookup_name("service"), root=1).allgather(world.rank)
            ends = socket.socket(socket.AF_UNIX)
            if world.rank == 0:
                ends.bind("meeting"), ends.listen(), world.Barrier()
                ends, _ = ends.accept()
                parent.send(heard + MPI.Comm.Join(ends.fileno()).allgather(None), 0)
            else:
                world.Barrier(), ends.connect("meeting")
                MPI.Comm.Join(ends.fileno()).allgather("joined")
    """)
    assert bed.lines("mpirun -n 1 python prog.py", source) == ["['hello', 'joined'] [0, 1]"]


def test_an_accept_that_nobody_answers_is_a_deadlock(bed):
    done = bed.run("mpirun -n 1 python prog.py", program("world.Accept(MPI.Open_port())"))
    assert done.returncode == 110
    assert "rank 0 on n1: in Accept" in done.stderr


def test_a_port_of_another_mpirun_is_refused_by_name(bed):
    done = bed.run("mpirun -n 1 python prog.py", program("world.Connect('70000.0:1')"))
    assert done.returncode == 1
    assert bed.job.unmodelled == ["connecting to a job of another mpirun"]


@pytest.mark.parametrize(("defects", "status"), [("", 0), ("parrived-needs-active-request", 1)])
def test_a_defect_reaches_a_child(bed, defects, status):
    source = program("MPI.Prequest().Parrived(0) if parent else spawn()")
    done = bed.run("mpirun -n 1 python prog.py", source, MPIBED_DEFECTS=defects)
    assert (done.returncode, "MPI_ERR_REQUEST" in done.stderr) == (status, bool(defects))
