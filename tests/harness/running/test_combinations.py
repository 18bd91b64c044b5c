"""Faults, Slurm, stacks, `--keep` and `--env`, where one of them meets another."""

import pytest

from mpibed.reports.terminal import details
from mpibed.results import to_json
from mpibed.running.options import Options
from mpibed.support.text import masked, shortened
from mpibed.verdict import script_of
from tests.harness.backends.availability import need
from tests.harness.host import skip_without
from tests.harness.slurm.scheduled import scheduled
from tests.harness.support import PASSING, case_of, invoke, run_of, write_cases

CRASH = "python -c 'import ctypes; ctypes.string_at(0)'"
SECRET = "hunter2-and-a-long-tail"


@skip_without("preloading")
@skip_without("timeout")
def test_a_wrapper_that_passes_a_signal_on_has_not_crashed():
    run = run_of(f"timeout: 120\nrun: mpirun -n 1 timeout 100 {CRASH}")
    assert [(stack.cause, stack.ranks) for stack in run.stacks] == [("SIGSEGV", (0,))]


@skip_without("preloading")
def test_a_task_of_srun_crashes_once():
    run = scheduled(f"run: srun -n 1 {CRASH}")
    assert [(stack.cause, stack.ranks) for stack in run.stacks] == [("SIGSEGV", (0,))]


@skip_without("preloading")
def test_a_rank_that_was_killed_on_purpose_leaves_frames_decided():
    need("namespaces")
    run = run_of(
        """
        timeout: 120
        run: |
          fault kill rank:0 --when ready
          mpirun -n 1 sh -c 'echo ready; exec sleep 600'
        symptom: {frames: {contains: [MPI_Abort]}}
        expect: {exit: nonzero}
        """,
        backend="namespaces",
    )
    assert (run.outcome, run.stack_notes) == ("fixed", [])


@pytest.mark.parametrize("shown", [4, 7, len(SECRET) - 1])
def test_a_secret_is_masked_where_a_text_was_cut_inside_it(shown):
    text = shortened(f"key {SECRET} and more", len("key ...") + shown)
    assert masked(f"'{text}' and hunt.", [SECRET]) == f"'key {'*' * shown}...' and hunt."


def test_a_secret_stays_out_of_the_complaint_of_a_fault():
    need("namespaces")
    run = run_of(f'run: fault heal --when "{"x" * 70}$TOKEN"', backend="namespaces", env={"TOKEN": SECRET})
    assert run.outcome == "error"
    assert "hunter" not in to_json(run)


def test_what_keep_left_out_is_not_called_a_stack(tmp_path):
    run = run_of("run: ln -s / out; false", options=Options(keep=tmp_path))
    assert "notes:\n  Not kept" in details(run)


def test_a_batch_script_with_no_scheduler_is_pointed_out(mpibed, tmp_path):
    write_cases(tmp_path, job="title: t\nrun: |\n  #SBATCH -N 2\n  true\nexpect: {}\n")
    done = mpibed("run", "job.yaml", "--backend", "local", "--repeat", 2)
    assert (done.returncode, done.stderr.count("`cluster.scheduler`")) == (0, 1)


def test_a_shell_tells_of_a_fault_that_never_came(mpibed, tmp_path):
    need("namespaces")
    write_cases(tmp_path, idle="title: t\nrun: 'true'\nexpect: {}\n")
    done = mpibed("shell", "idle.yaml", "--backend", "namespaces", "-c", "fault heal --when never")
    assert "`fault heal`" in done.stderr


def test_a_secret_stays_out_of_the_names_of_variables():
    run = run_of(
        "timeout: 120\nrun: mpirun -n 1 --mca pml_$TOKEN 1 python -c 'import mpi4py.MPI'",
        env={"TOKEN": "hunter2"},
    )
    assert (len(run.variables), "hunter" in to_json(run)) == (1, False)


@pytest.mark.parametrize("name", ["job.slurm", "run.4nodes"])
def test_a_script_is_read_whatever_its_name_ends_in(name):
    script = case_of(f'files: {{{name}: "#!/bin/bash -l\\nsrun ./a.out || echo failed"}}\nrun: sbatch {name}')
    assert script_of(script).tests_job(None)


def test_a_batch_script_that_sbatch_cannot_read_is_an_error():
    run = scheduled('files: {job: "#!/bin/sh\\r\\n./go\\r\\n"}\nrun: sbatch job\nsymptom: {exit: nonzero}')
    assert (run.outcome, "DOS line breaks" in run.reason) == ("error", True)


def test_a_batch_script_may_end_with_seff():
    assert scheduled("run: |\n  #SBATCH -N 1\n  seff $SLURM_JOB_ID").outcome == "fixed"


def test_what_was_kept_is_neither_copied_nor_taken_for_a_case(mpibed, pytester, tmp_path):
    case = "title: t\ncopy: [.]\nmatrix: {N: [1, 2]}\nrun: find . -name own.yaml\n"
    write_cases(tmp_path, own=case + "expect: {stdout: {lines: [./own.yaml]}}\n")
    for _ in range(2):
        done = mpibed("run", ".", "--backend", "local", "--keep", "kept")
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(pytester.inline_genitems(tmp_path)[0]) == 2


@pytest.mark.parametrize("folder", ["out", "out/runs"])
def test_a_report_cannot_be_where_runs_are_kept(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(write_cases(tmp_path, fine=PASSING))
    done = invoke("run", "fine.yaml", "--backend", "local", "--keep", folder, "--json", "out")
    assert (done.exit_code, (tmp_path / "out").exists()) == (2, False)
