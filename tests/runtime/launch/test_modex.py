"""The modex and the other things that a rank gets from its launcher, through real daemons."""

import pytest

CONNECT = """
import os
from mpibed_runtime.pmix.client import LOCALITY, PACKAGE_RANK, Lookup, Scope
from mpibed_runtime.pmix.connection import connect
pmix = connect(os.environ)
"""

SCOPES_AND_LOOKUPS = """
def seen(peer, lookup):
    return [key for key in ("local", "remote", "global", "late") if pmix.get(peer, key, lookup) == peer]
for scope in Scope:
    pmix.put(scope.value, pmix.rank, scope)
pmix.commit()
pmix.put("late", pmix.rank)
pmix.fence(collect=COLLECT)
if pmix.rank == 0:
    for lookup in (Lookup.OPTIONAL, Lookup.IMMEDIATE, Lookup.PLAIN):
        print(lookup.value, seen(1, lookup), seen(2, lookup))
    print("own", seen(0, Lookup.OPTIONAL))
pmix.fence()
pmix.finalize()
"""
NEAR, FAR = ["local", "global"], ["remote", "global"]


@pytest.mark.parametrize("collect", [True, False])
def test_scopes_and_lookups(bed, collect):
    program = CONNECT + SCOPES_AND_LOOKUPS.replace("COLLECT", str(collect))
    assert bed.run("mpirun --host n1:2,n2 python prog.py", program).stdout.splitlines() == [
        f"optional {NEAR if collect else []} {FAR if collect else []}",
        f"immediate {NEAR} {FAR if collect else []}",
        f"plain {NEAR} {FAR}",
        "own ['local', 'remote', 'global', 'late']",
    ]


def test_a_plain_lookup_waits_for_the_commit(bed):
    chain = """
pmix.put("sum", pmix.rank + (pmix.get(pmix.rank + 1, "sum") if pmix.rank < 3 else 0))
pmix.commit()
print(pmix.get(0, "sum"))
pmix.fence()
pmix.finalize()
"""
    assert bed.lines("mpirun --host n1:2,n2:2 python prog.py", CONNECT + chain) == ["6"] * 4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "(5,) SK1:CR5:HT5:NM1 SK0:CR0:HT0:NM0 None"),
        ("--mca mpibed_supply_package_rank 1", "(5,) SK1:CR5:HT5:NM1 SK0:CR0:HT0:NM0 1"),
        ("--bind-to none", "None None None None"),
    ],
)
def test_what_the_launcher_supplies(bed, options, expected):
    show = """
if pmix.rank == 3:
    print(pmix.cpuset, pmix.locality(3), pmix.locality(0), pmix.get(3, PACKAGE_RANK, Lookup.OPTIONAL))
pmix.finalize()
"""
    binding = "" if "bind" in options else "--bind-to core"
    command = f"mpirun -n 4 --map-by socket {binding} {options} python prog.py"
    assert bed.lines(command, CONNECT + show, MPIBED_SERIES="4.1") == [expected]


SUM = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1))"


@pytest.mark.parametrize(("collect", "later"), [(0, 0), (0, 1), (1, 1)])
def test_every_kind_of_modex_starts_a_job(bed, collect, later):
    options = f"--mca pmix_base_collect_data {collect} --mca pmix_base_async_modex {later}"
    assert bed.lines(f"mpirun --host n1:2,n2:2 {options} python prog.py", SUM) == ["4"] * 4


def test_a_wrapper_may_run_one_program_after_another(bed):
    assert bed.lines("mpirun --host n1:2,n2 sh -c 'python prog.py && python prog.py'", SUM) == ["3"] * 6


def test_a_rank_can_be_taken_only_once(bed):
    done = bed.run(
        f"mpirun -n 1 python -c \"{SUM}; import os; print(os.system('python prog.py') >> 8)\"", SUM
    )
    assert (done.stdout, "already called MPI_Init as rank 0" in done.stderr) == ("1\n1\n", True)


def test_a_singleton_needs_no_mpirun(bed):
    assert bed.lines("python prog.py", SUM) == ["1"]
    assert bed.job.ranks[0].items() >= {"host": "n1", "cpus": list(range(8)), "pml": "ob1"}.items()
    assert bed.run("python -c 'from mpi4py import MPI; MPI.COMM_WORLD.Abort(8)'").returncode == 8
    bed.assert_nothing_is_left()
