"""Public bugs, retold in the forms of their reports, go from the paste to red and green with no edit."""

from pathlib import Path

import msgspec
import pytest

from mpibed.authoring.drafting.notes import annotated
from mpibed.case.loading import parse_case
from mpibed.running.cases import run_case

REPORTS = Path(__file__).parent / "reports"
HANG = {"hang": True}
# The command that each case must run, and its symptom.
READINGS = {
    "dvm-prterun": ("prterun --map-by ppr:1:node --dvm file:dvm.uri uname", {"exit": 139}),
    "f08-status-convert": ("mpif90 convert.f90", "mpi_status_f082f"),
    "long-path": ("mpirun -np 1 ./deep", "buffer overflow detected"),
    "osu-exit-hang": ("done", HANG),
    "pset-name": ("mpirun -np 1 ./names.exe", "set 0 has 40 characters"),
    "read-all-nested": ("mpirun -n 3 ./nested_read", "rank 0: 2 of 8 cells are wrong"),
    "shmem-reduce": ("oshrun -np 2 ./total", "Internal error is appeared"),
    "srun-singletons": ("srun -n 3 ./who", "task 0/1"),
    "stdin-rank": ("printf '%s\\n' apple pear | mpirun -n 2 --stdin 1 ./listen", HANG),
    "tcp-alias-srun": ("srun --mpi=pmix -n 2 ./relay", HANG),
    "tcp-reverse-order": ("-mca btl_tcp_if_include ib1,ib0 ./x", HANG),
    "tcp-same-subnet": ("-mca btl ^openib python swap.py", HANG),
    "ulfm-node-loss": ("--hostfile nodes.txt -np 3 ./lose_node", "lost communication"),
}
PAIRS = {
    "dvm-prterun": ("5.0.10", "5.0.8"),
    "f08-status-convert": ("5.0.3", "5.0.5"),
    "long-path": ("5.0.8", "5.0.10"),
    "pset-name": ("5.0.0", "5.0.2"),
    "read-all-nested": ("4.1.4", "4.1.5"),
    "stdin-rank": ("5.0.5", "5.0.6"),
    "tcp-alias-srun": ("4.1.6", "5.0.3"),
    "tcp-reverse-order": ("4.1.6", "5.0.3"),
    "tcp-same-subnet": ("4.1.6", "5.0.11"),
}


@pytest.mark.parametrize("name", READINGS)
def test_each_report_gives_its_failing_command_and_its_symptom(draft, name):
    made = draft(REPORTS / f"{name}.txt")
    command, symptom = READINGS[name]
    checks = msgspec.to_builtins(made.case.symptom)
    assert made.case.run.strip().endswith(command)
    assert symptom in str(checks) if isinstance(symptom, str) else symptom.items() <= checks.items()
    assert not made.missing
    assert parse_case(annotated(made.case, made.notes).encode(), made.case.path) == made.case


def test_every_value_has_a_comment_with_its_line(draft):
    made = draft(REPORTS / "tcp-reverse-order.txt")
    lines = [line.strip() for line in annotated(made.case, made.notes).splitlines()]
    sources = {"title": 1, "affected": 3, "series": 3, "ib1": 6, "relay.c": 24, "run": 18, "symptom": 21}
    for key, number in sources.items():
        at = next(at for at, line in enumerate(lines) if line.startswith(f"{key}:"))
        assert f"from line {number}: " in lines[at - 1], key


def test_the_bundled_case_of_a_known_bug_is_named(draft):
    made = draft(REPORTS / "long-path.txt")
    made.point_to_known_bug()
    assert "The bundled case long-path " in made.notes.doubts[-1][1]


@pytest.mark.releases
@pytest.mark.builds
@pytest.mark.parametrize("name", PAIRS)
def test_red_and_green_on_real_releases(draft, name):
    case = draft(REPORTS / f"{name}.txt").case
    runs = [run_case(case, f"openmpi@{release}") for release in PAIRS[name]]
    if reasons := [run.reason for run in runs if run.outcome == "skipped"]:
        pytest.skip(reasons[0])
    assert [run.outcome for run in runs] == ["reproduced", "fixed"], [run.reason for run in runs]
