"""Real MPIs under real Slurm."""

import pytest

from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.support.paths import bundled
from tests.harness.slurm.scheduled import PROGRAM, need_slurm, scheduled
from tests.harness.support import run_once

pytestmark = pytest.mark.releases


def test_the_misread_version_is_red_and_then_green():
    need_slurm()
    case = load_case(bundled("cases") / "slurm/slurm-version-misread.yaml")
    runs = [run_once(case, f"openmpi@{release}", "namespaces") for release in ("5.0.7", "5.0.10")]
    assert [run.outcome for run in runs] == ["reproduced", "fixed"], details(runs[0])


@pytest.mark.parametrize(
    ("target", "backend", "plug_in"),
    [("openmpi@5.0.7", "docker", "pmix"), ("mpich@4.1.2", "namespaces", "pmi2")],
)
def test_srun_starts_one_job_with_its_facts(target, backend, plug_in):
    checks = """
expect:
  stdout: {lines: [0 of 2, 1 of 2]}
  ranks: {0: {host: n1, cpus: [2]}, 1: {host: n2, cpus: [2]}}
"""
    script = f"run: srun -N2 --exclusive --cpu-bind=map_cpu:2 --mpi={plug_in} python p.py"
    run = scheduled(PROGRAM + script + checks, target, backend)
    assert run.outcome == "fixed", details(run)


def test_a_crash_names_its_signal_and_not_those_of_slurm_s_clean_up():
    script = "run: srun -N2 -K --mpi=pmix python p.py 'os.kill(os.getpid(), 11)' | cat"
    run = scheduled(PROGRAM + script, "openmpi@4.1.5")
    assert (run.outcome, run.signals) == ("unexpected", ["SIGSEGV"]), details(run)
    assert "the script hid that" in run.reason


def test_the_srun_that_starts_daemons_is_no_job():
    checks = "\nexpect: {ranks: {1: {host: n2, pml: ob1}}}"
    run = scheduled(PROGRAM + "run: salloc -N2 -n2 mpirun python p.py" + checks, "openmpi@4.1.5")
    assert (run.outcome, len(run.ranks)) == ("fixed", 2), details(run)
