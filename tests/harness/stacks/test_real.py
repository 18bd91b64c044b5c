"""Stacks, findings and kept files on real MPIs."""

import re
from pathlib import Path

import pytest

from mpibed.running.options import Options
from tests.harness.backends.availability import need
from tests.harness.stacks.programs import line, own_lines, run_failing, shown

pytestmark = pytest.mark.releases
slow = pytest.mark.builds

TWO_NODES = "cluster: {nodes: 2}"
MPIRUN = "mpirun -host n1,n2 -n 2"


@pytest.mark.parametrize(
    ("target", "backend"),
    [
        ("openmpi@5.0.7", "namespaces"),
        ("mpich@4.1.2", "namespaces"),
        pytest.param("openmpi@4.1.5", "docker", marks=slow),
        pytest.param("openmpi@3.1.4", "namespaces", marks=slow),
    ],
)
def test_a_crash_has_its_line_its_core_and_each_rank_s_output(target, backend, tmp_path):
    need(backend)
    keys = f"{TWO_NODES}\nsymptom: {{signal: SIGSEGV, frames: {{contains: ['{line('null')}']}}}}"
    options = {"target": target, "backend": backend, "options": Options(keep=tmp_path / "kept")}
    run = run_failing(tmp_path, f"{MPIRUN} ./p null", keys, **options)
    assert run.outcome == "reproduced", shown(run)
    assert [(stack.ranks, own_lines(stack)) for stack in run.stacks] == [((0,), [f"main {line('null')}"])]
    kept = Path(run.kept)
    assert ((kept / "ranks/1.stdout").read_text(), (kept / "ranks/0.stderr").read_text()[:6]) == (
        "out 1\n",
        "err 0\n",
    )
    assert [path.name.split(".")[1] for path in (kept / "cores").iterdir()] == ["rank0"]


@pytest.mark.parametrize("target", ["openmpi@4.1.5", pytest.param("mpich@4.1.2", marks=slow)])
def test_the_job_prints_and_ends_as_it_does_unwatched(target, tmp_path):
    need("namespaces")
    jobs = "for how in segv abort overflow; do ./p $how 2>&1; echo status $?; done"
    script = f"{jobs}; echo SECOND; unset MPIBED_STACKS; {jobs}"
    run = run_failing(tmp_path, script, target=target, backend="namespaces")
    watched, unwatched = re.sub(r"0x[0-9a-f]+|n1: ?\d+[\d: ]*", "", run.stdout).split("SECOND\n")
    assert watched == unwatched
    assert re.findall(r"status (\d+)", watched) == ["139", "134", "139"]
    assert [stack.culprit.function for stack in run.stacks] == ["boom", "main", "deep"]


def test_lines_cost_no_change_of_the_code(tmp_path):
    code = (
        "mpicc -O2 $g p.c -o p -pthread; objcopy -O binary -j .text -j .rodata -j .data p code; cksum <code"
    )
    script = f"for g in '' -g0; do {code}; readelf -S p | grep -c 'debug_info'; done"
    with_lines, count, without, none = run_failing(
        tmp_path, script, target="openmpi@5.0.7"
    ).stdout.splitlines()
    assert (with_lines, count, none) == (without, "1", "0")


@pytest.mark.parametrize("target", ["openmpi@5.0.7", pytest.param("mpich@4.1.2", marks=slow)])
def test_the_sanitizer_finds_the_program_s_fault_and_no_other(target, tmp_path):
    need("namespaces")
    script = f"{MPIRUN} ./p leak && echo clean; mpirun -n 1 ./p heap"
    options = {"target": target, "backend": "namespaces", "options": Options(sanitize="address")}
    run = run_failing(tmp_path, script, TWO_NODES, **options)
    assert (run.outcome, "clean" in run.stdout) == ("unexpected", True), shown(run)
    assert [own_lines(stack) for stack in run.stacks] == [[f"fill {line('fill')}", f"main {line('heap')}"]]


@slow
@pytest.mark.parametrize("target", ["openmpi@4.1.5", "openmpi@5.0.7"])
def test_the_launcher_s_own_time_limit_leaves_stacks(target, tmp_path):
    run = run_failing(tmp_path, "mpirun --timeout 6 -n 3 ./p hang", target=target)
    lines = {stack.ranks: own_lines(stack) for stack in run.stacks}
    assert lines == {(0,): [f"main {line('pause')}"], (1, 2): [f"main {line('receive')}"]}, shown(run)
