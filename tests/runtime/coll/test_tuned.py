"""What coll/tuned picks. `tests/fidelity/coll_algorithms.py` compares that with real releases."""

import re

import pytest

from mpibed_runtime.coll.tuned.catalogue import Choice
from mpibed_runtime.coll.tuned.rule_file import read_rules

PROGRAM = """
from mpi4py import MPI
for size in 8, 4096, 1 << 20:
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(size), MPI.INT])
"""
RULES = """
1       # collective
2 2     # allreduce, with two rows
1 2     # from 1 rank
0 1 0 0
4096 0 0 0
64 1
0 6 0 0
"""
DYNAMIC = "--mca coll_tuned_use_dynamic_rules 1"
RING = "--mca coll_tuned_allreduce_algorithm ring"
FILE = "--mca coll_tuned_dynamic_rules_filename rules"
FIXED = ["recursive_doubling", "ring", "rabenseifner"]


def job(mpi, options, ranks=2, **more):
    command = f"mpirun -n {ranks} --oversubscribe --mca coll_tuned_verbose 1 {options} python p.py"
    return mpi(command, files={"p.py": PROGRAM, "rules": RULES}, **more)


@pytest.mark.parametrize(
    ("target", "options", "picks"),
    [
        ("python", RING + " " + FILE, FIXED),
        ("python", f"{DYNAMIC} --mca coll_tuned_allreduce_algorithm 5", ["segmented_ring"] * 3),
        ("python", f"{DYNAMIC} {FILE}", ["basic_linear", *FIXED[1:]]),
        ("python", f"{DYNAMIC} {FILE}.missing", FIXED),
        ("python@5.0", f"{DYNAMIC} {FILE} {RING}", ["ring"] * 3),
        ("python@4.1", f"{DYNAMIC} {FILE} {RING}", ["basic_linear", "ring", "ring"]),
    ],
)
def test_picks(mpi, target, options, picks):
    run = job(mpi, options, target=target)
    found = dict(re.findall(r"allreduce of (\d+) bytes on 2 ranks: \d (\w+)", run.stderr))
    assert [found[str(size)] for size in (8, 4096, 1 << 20)] == picks


def test_an_algorithm_of_another_series_is_refused_with_the_valid_ones(mpi):
    run = job(
        mpi, f"{DYNAMIC} --mca coll_tuned_allgather_algorithm sparbit", target="python@4.1", check=False
    )
    assert '6:"two_proc"\n' in run.stderr


def test_the_second_version_of_a_rule_file_may_limit_requests(tmp_path):
    (tmp_path / "rules").write_text("rule-file-version-2\n1\n3 1\n2 2\n0 4 0 0 16\n0x10 2 0 0\n")
    wanted = {0: Choice(4, max_requests=16), 16: Choice(2)}
    assert read_rules(str(tmp_path / "rules")) == {"alltoall": {2: wanted}}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1 2 1", "ends too early"),
        ("1 22", "no collective 22"),
        ("1 2 1 2 1 8 1 0 0", "0 bytes"),
        ("-1", "negative"),
    ],
)
def test_a_broken_rule_file_says_why(tmp_path, text, complaint):
    (tmp_path / "rules").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        read_rules(str(tmp_path / "rules"))
