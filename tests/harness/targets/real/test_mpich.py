"""MPICH under Hydra gives the same kinds of evidence as Open MPI."""

import pytest

from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.support.paths import bundled
from tests.harness.backends.availability import need
from tests.harness.support import run_of, run_once

pytestmark = pytest.mark.releases

TARGET = "mpich@4.1.2"
PROGRAM = """
cluster: {nodes: 2}
files:
  p.c: |
    #include <mpi.h>
    #include <stdlib.h>
    int main() { int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank); %s; return MPI_Finalize(); }
"""


def run_c(statement, rest="", after=""):
    need("namespaces")
    script = f"run: mpicc p.c && mpiexec -hosts n1,n2 -n 4 ./a.out {after}\n"
    return run_of(PROGRAM % statement + script + rest, target=TARGET, backend="namespaces")


def test_a_crash_names_its_signal_and_not_those_of_hydra_s_clean_up():
    run = run_c("if (rank == 3) abort(); MPI_Barrier(MPI_COMM_WORLD)", "symptom: {signal: SIGABRT}")
    assert (run.outcome, run.signals) == ("reproduced", ["SIGABRT"]), details(run)
    assert [rank["host"] for rank in run.ranks] == ["n1", "n2", "n1", "n2"]


@pytest.mark.parametrize(
    ("failure", "after"),
    [("MPI_Abort(MPI_COMM_WORLD, 0)", "2>/dev/null"), ("MPI_Abort(MPI_COMM_WORLD, 7)", "| cat")],
)
def test_a_failure_that_the_status_hides_is_not_a_pass(failure, after):
    run = run_c(f"if (rank == 1) {failure}; MPI_Barrier(MPI_COMM_WORLD)", after=after)
    assert run.outcome == "unexpected", details(run)


def test_a_hang_keeps_the_stacks():
    waiting = "MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)"
    run = run_c(waiting, "timeout: 12\nsymptom: {hang: true}")
    assert run.outcome == "reproduced", details(run)
    assert ("Ranks 0-3 on n1, n2" in run.hang_report, run.hang_report.count("MPI_Probe")) == (True, 1)


def test_a_python_job_that_goes_on_calling_mpi_is_slow_and_not_hung(mpi):
    need("namespaces")
    program = "from mpi4py import MPI\nwhile True: MPI.COMM_WORLD.Bcast(bytearray(8))"
    run = mpi("mpiexec -n 2 python p.py", {"p.py": program}, None, TARGET, 6, False, "namespaces")
    assert (run.outcome, "still making progress" in run.reason) == ("error", True), details(run)


@pytest.mark.parametrize(
    ("text", "outcome", "reason"),
    [
        ("run: F=--oversubscribe; mpiexec $F true", "skipped", "uses Open MPI's flag --oversubscribe"),
        ("run: mpiexec -no-such-flag true\nsymptom: {exit: nonzero}", "error", "refused for a mistake"),
        ("run: mpiexec -n 1 ./absent\nsymptom: {exit: nonzero}", "error", "is missing"),
        ("run: mpiexec -n 1 true\nexpect: {ranks: {0: {pml: ob1}}}", "skipped", "cannot show it"),
        ("requires: {components: [coll/han]}", "skipped", "needs Open MPI's coll/han"),
        ("run: 'false'\naffected: '<5'\nsymptom: {exit: 3}", "skipped", "were written for Open MPI"),
    ],
)
def test_what_says_nothing_about_mpich_gets_no_verdict(text, outcome, reason):
    run = run_of(text, target=TARGET)
    assert (run.outcome, reason in run.reason) == (outcome, True), details(run)


def test_the_last_of_several_jobs_gives_the_ranks_with_their_binding(mpi):
    run = mpi("mpiexec -n 3 true; mpiexec -n 2 -bind-to core true", target=TARGET)
    assert [rank["cpus"] for rank in run.ranks] == [[0], [1]]


@pytest.mark.parametrize("name", ["reduce-in-place-other-root", "parrived-inactive-request"])
def test_a_bundled_case_is_red_and_then_green(name):
    need("namespaces")
    case = load_case(bundled("cases") / f"mpich/{name}.yaml")
    runs = [run_once(case, target, "namespaces") for target in ("mpich@4.1.1", TARGET)]
    assert [run.outcome for run in runs] == ["reproduced", "fixed"], list(map(details, runs))
