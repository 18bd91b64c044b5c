"""The stand-ins, built and run as a user's script would."""

import re

import pytest

import mpibed
from mpibed.backends.base import File
from mpibed.stand_ins.catalogue import FAMILY
from mpibed.targets.python import PythonTarget

MPIRUN = "mpirun --oversubscribe --bind-to none --mca pml ob1"
# Loses the last item of each broadcast, through the profiling interface.
LOSSY = """
#include <mpi.h>
int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{ return PMPI_Bcast(data, count - (count > 2), type, root, comm); }
"""
HEADER = """
#define MPI_MAX_LIBRARY_VERSION_STRING 1
#define MPI_Init(...)
#define MPI_Finalize()
#define MPI_Comm_rank(comm, rank) (*(rank) = 0)
#define MPI_Comm_size(comm, size) (*(size) = SIZE)
#define MPI_Get_library_version(text, length) (*(text) = *(length) = 0)
"""
TARGETS = ["python", pytest.param("openmpi@5.0.10", marks=pytest.mark.releases)]


@pytest.fixture(params=TARGETS)
def bed(request):
    with mpibed.Testbed(target=request.param) as bed:
        yield bed


def run(bed, script, **more):
    result = bed.run(f"set -e\n{script}", timeout=600, **more)
    assert result.exit == 0, result.stdout + result.stderr
    return result.stdout


def tables(output):
    """Give each table's rows, as lists of words."""
    parts = output.split("(mpibed's stand-in)\n")[1:]
    return [[line.split() for line in part.splitlines() if line and line[0] != "#"] for part in parts]


def test_the_examples(bed):
    output = run(bed, "\n".join(f"{MPIRUN} -n 3 {name}_c" for name in ("hello", "ring", "connectivity")))
    assert sorted(re.findall(r"Hello, world, I am (\d) of 3, \(", output)) == ["0", "1", "2"]
    assert re.findall(r"decremented value: (\d)", output) == list("9876543210")
    assert output.endswith("Connectivity test on 3 processes PASSED.\n")


@pytest.mark.parametrize("family", ["osu_pt2pt", "osu_collective", "osu_one_sided"])
def test_every_benchmark_passes_its_own_check(bed, family):
    names = [name for name in FAMILY if FAMILY[name] == family]
    ranks = 3 if family == "osu_collective" else 2
    output = run(bed, "\n".join(f"{MPIRUN} -n {ranks} {name} -c -m 16:32 -i 2 -x 1 -W 3" for name in names))
    for name, rows in zip(names, tables(output), strict=True):
        assert [row[-1] for row in rows] == ["Pass"] * (1 if re.search("barrier|fop|_cas", name) else 2), name


def test_options(bed):
    commands = [
        "-n 3 osu_allreduce -f -l -T mpi_float -i 7",
        "-n 3 osu_iscatterv -f -l -k rotate -t 2",
        "-n 3 osu_gather -l -k fixed:2",
        "-n 4 osu_mbw_mr -W 2 H H",
        "-n 2 osu_put_bw -w dynamic -s fence -W 2",
        "-n 2 osu_acc_latency -w create -s lock_all -T mpi_int",
    ]
    script = "\n".join(f"{MPIRUN} {command.replace(' -', ' -c -m 8:8 -i 3 -', 1)}" for command in commands)
    rows = [row for (row,) in tables(run(bed, script))]
    assert [(row[0], len(row), row[-1]) for row in rows] == [("8", n, "Pass") for n in (6, 9, 3, 4, 3, 3)]
    assert rows[0][4] == "7"


def test_wrong_data_is_noticed(bed):
    script = "mpicc -shared -fPIC lossy.c -o lossy.so\n"
    script += f"{MPIRUN} -n 2 -x LD_PRELOAD=$LD_PRELOAD:$PWD/lossy.so osu_bcast -c -i 2"
    result = bed.run(script, files={"lossy.c": LOSSY}, timeout=600)
    assert result.exit != 0
    assert [row[-1] for row in tables(result.stdout)[0][:3]] == ["Pass", "Pass", "Fail"]


def test_an_option_that_it_lacks_is_a_skip(bed):
    with pytest.raises(mpibed.Skip, match="lacks the option '-d'"):
        bed.run(f"{MPIRUN} -n 2 osu_bw -d cuda", timeout=600)


@pytest.mark.parametrize(
    "script",
    [
        "./hello_c; mpirun -n 1 examples/hello_c; mpirun -n 1 $HOME/ompi/hello_c",
        "D=/no/where; mpirun -n 1 /no/such/hello_c; cd /tmp; mpirun -n 1 ./hello_c; mpirun -n 1 $D/hello_c",
    ],
)
def test_a_reporters_path_resolves(bed, script):
    assert run(bed, script).count("Hello, world, I am 0 of 1") == 3


def test_the_scripts_own_program_wins(bed):
    files = {"hello_c": "#!/bin/sh\necho mine\n"}
    assert run(bed, "mpirun -n 1 ./hello_c; mpirun -n 1 hello_c", files=files) == "mine\nmine\n"


@pytest.mark.parametrize("target", TARGETS)
def test_exec_leaves_the_directory_alone(mpibed, tmp_path, target):
    # The second name is not spelt out, as if it were typed later into a shell.
    script = "mpirun -n 1 ./hello_c && mpirun -n 1 $(printf %s_%s connectivity c)"
    done = mpibed("exec", "--target", target, "--", "bash", "-c", script)
    assert re.fullmatch(r"(?s)Hello, world.*PASSED.\n", done.stdout), done.stderr
    assert not list(tmp_path.iterdir())


class HeaderOnly(PythonTarget):
    """A target whose `mpicc` has nothing but `header`."""

    header = ""
    compiler = "gcc"

    def deploy(self, needs, nodes, *, facts):
        deployment = super().deploy(needs, nodes, facts=facts)
        folder = nodes.root / "toy"
        mpicc = File(f'#!/bin/sh\nexec {self.compiler} -I{folder} "$@"\n'.encode(), executable=True)
        nodes.put({folder / "mpicc": mpicc, folder / "mpi.h": File(self.header.encode())})
        deployment.path = [folder, *deployment.path]
        return deployment


def test_the_cache_follows_a_rebuilt_target(tmp_path, monkeypatch):
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path))
    target = HeaderOnly("python")
    for size, entries in (5, 1), (5, 1), (6, 2):
        target.header = HEADER.replace("SIZE", str(size))
        with mpibed.Testbed(target=target) as bed:
            assert run(bed, "hello_c").startswith(f"Hello, world, I am 0 of {size},")
        assert len(list(tmp_path.glob("stand-ins/*/hello.o"))) == entries


def test_with_no_compiler_only_a_script_that_names_one_is_skipped():
    target = HeaderOnly("python")
    target.compiler = "no-such-compiler"
    with mpibed.Testbed(target=target) as bed:
        assert run(bed, "echo fine") == "fine\n"
        with pytest.raises(mpibed.Skip, match=r"hello_c needs .* Install gcc"):
            bed.run("mpirun -n 1 hello_c")
