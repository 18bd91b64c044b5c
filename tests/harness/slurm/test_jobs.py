"""Jobs under real Slurm, with the runtime as the MPI."""

import pytest

from mpibed.reports.terminal import details
from mpibed.slurm import configuration
from tests.harness.slurm.scheduled import PROGRAM, scheduled
from tests.harness.support import run_of

SITE_SCRIPT = """
run: |
  #!/bin/bash -l
  #SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=2 --time=12:00:00 --mem=200G --export=NONE
  #SBATCH -p compute -A project --qos=debug -C haswell --reservation=tuesday --exclude=bad[1-2]
  #SBATCH --output=/scratch/nobody/%j.out --mail-type=ALL
  source /etc/profile.d/no-modules-here.sh
  module load openmpi
  srun --mpi=pmix --cpus-per-task=2 --cpu-bind=cores python p.py
  sinfo --Node --noheader --format="%N %z"
expect:
  stdout: {lines: [0 of 2, 1 of 2, "n1 2:4:1", "n2 1:2:2"]}
  ranks:
    0: {host: n1, cpus: [0, 1], btl: {1: [tcp]}}
    1: {host: n2, cpus: [0, 1]}
"""


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_a_pasted_batch_script_runs_on_the_emulated_cores(backend):
    cluster = 'cluster: {scheduler: slurm, nodes: {n1: , n2: {topology: "package:1 core:2 pu:2"}}}\n'
    run = scheduled(PROGRAM + SITE_SCRIPT, backend=backend, cluster=cluster + "timeout: 120\n")
    assert run.outcome == "fixed", details(run)


def test_a_submitted_job_s_output_and_failure_reach_the_run():
    run = scheduled("""
files:
  job.sh: |
    #!/bin/bash -l
    #SBATCH -N 2 --ntasks-per-node=1 --output=logs/%j.out --error=errors.txt
    export WORD=passed
    mpirun sh -c 'echo $WORD $(hostname) ${HWLOC_XMLFILE##*/}'
    echo complaint >&2
    exit 3
run: sbatch --quiet job.sh
expect:
  exit: 3
  stdout: {lines: [passed n1 n1.xml, passed n2 n2.xml]}
  stderr: {lines: [complaint]}
""")
    assert run.outcome == "fixed", details(run)


def test_a_crash_behind_a_later_command_is_not_fixed():
    run = scheduled(PROGRAM + "run: srun -N2 --mpi=pmix python p.py 'os.kill(os.getpid(), 11)'; true")
    assert (run.outcome, run.signals) == ("unexpected", ["SIGSEGV"]), details(run)
    assert "the script hid that" in run.reason


def test_tasks_that_slurm_kills_are_no_signal_and_no_fault():
    run = scheduled("""
run: |
  srun -N2 --kill-on-bad-exit sh -c '[ $SLURM_PROCID = 1 ] && exit 5; exec sleep 100'
symptom: {exit: nonzero, stderr: {contains: exit code 5}}
""")
    assert (run.outcome, run.signals) == ("reproduced", []), details(run)


def test_a_deadlock_under_srun_is_explained():
    run = scheduled(PROGRAM + "run: srun -N2 --mpi=pmix python p.py 'world.recv()'\nsymptom: {hang: true}")
    assert run.outcome == "reproduced", details(run)
    assert "rank 1 on n2: in recv" in run.hang_report


@pytest.mark.parametrize(
    ("script", "outcome", "reason"),
    [
        ("salloc -N 3 mpirun true", "error", "Slurm refused the request"),
        ("srun ./absent", "error", "a program or a library is missing"),
        ("sbatch --gpus=1 --wrap='mpirun true'", "skipped", "no GPUs"),
        ("salloc -n 2 mpirun --host n1:3 true", "skipped", "more slots than Slurm has allocated"),
    ],
)
def test_a_launch_that_cannot_start_is_no_symptom(script, outcome, reason):
    run = scheduled(f"run: {script}\nsymptom: {{exit: nonzero}}")
    assert (run.outcome, reason in run.reason) == (outcome, True), details(run)


def test_a_slurm_that_does_not_start_is_an_error(monkeypatch):
    monkeypatch.setattr(configuration, "_SLURM_CONF", configuration._SLURM_CONF + "NoSuchKey=1\n")
    run = scheduled("run: srun true\nsymptom: {exit: nonzero}")
    assert (run.outcome, run.reason.partition(":")[0]) == ("error", "Slurm did not start")


def test_a_daemon_that_is_killed_is_an_error():
    run = scheduled("run: kill -9 $(cat $TMPDIR/.slurm/slurmd.pid); sinfo; false\nsymptom: {exit: nonzero}")
    assert (run.outcome, run.reason.partition(",")[0]) == ("error", "slurmd on n1 got SIGKILL")


def test_local_nodes_have_no_slurm():
    run = run_of("cluster: {scheduler: slurm}", backend="local")
    assert (run.outcome, "Slurm needs nodes" in run.reason) == ("skipped", True)
