"""Whole runs on the local back end: what the script gets, and how attempts add up."""

import os
from contextlib import closing

import pytest

from mpibed import backends
from mpibed.backends.local import LocalBackend, LocalNodes
from mpibed.reports.terminal import details
from mpibed.running import traffic
from mpibed.support import limits
from mpibed.support.errors import Skip, TestbedError, UsageError
from tests.harness.backends.availability import need
from tests.harness.host import skip_without
from tests.harness.support import PASSING, run_of


def test_the_script_is_plain_bash_in_a_private_home_with_the_case_s_files(tmp_path):
    (tmp_path / "data" / "deep").mkdir(parents=True)
    (tmp_path / "data" / "deep" / "in.txt").write_text("copied\n")
    run = run_of(
        """
        files: {bin/tool: "#!/bin/sh\\necho tool", plain: text}
        copy: [data]
        run: |
          false || true
          [[ $PWD == "$HOME" && ! -x plain ]] && bin/tool
          cat data/deep/in.txt - && echo changed > data/deep/in.txt
          ls -ld "$HOME/.." | cut -c1-10
          printf 'a\\377\\0b\\n' >&2
          exit 7
        expect: {exit: 7, stdout: {lines: [tool, copied, drwx------]}}
        """,
        tmp_path,
    )
    assert (run.outcome, run.status, run.attempts) == ("fixed", "pass", 1), details(run)
    assert run.stderr == "a\ufffdb\n"
    assert (tmp_path / "data" / "deep" / "in.txt").read_text() == "copied\n"


@pytest.mark.parametrize(
    ("statuses", "outcome", "attempts", "shown"),
    [
        ("0 0 0", "fixed", 3, 0),
        ("0 1 0", "reproduced", 2, 1),
        ("0 2 0", "unexpected", 3, 2),
        ("2 0 1", "reproduced", 3, 1),
    ],
)
def test_attempts_are_fresh_and_the_worst_decides(tmp_path, statuses, outcome, attempts, shown):
    run = run_of(
        f"""
        repeat: 3
        run: |
          mkdir fresh || exit 9
          echo >> "$TALLY"; statuses=(- {statuses}); exit ${{statuses[$(wc -l < "$TALLY")]}}
        symptom: {{exit: 1}}
        """,
        env={"TALLY": str(tmp_path / "tally")},
    )
    assert (run.outcome, run.attempts, run.exit) == (outcome, attempts, shown)


def test_a_timeout_is_a_hang_and_keeps_the_output_so_far():
    run = run_of("run: echo early; sleep 600\ntimeout: 1\nsymptom: {hang: true, stdout: {lines: [early]}}")
    assert (run.outcome, run.status, run.exit, run.hang, run.signals) == (
        "reproduced",
        "fail",
        None,
        True,
        [],
    )


@pytest.mark.parametrize("check", ["contains", "matches"])
def test_checks_see_all_of_an_output_that_is_too_long_to_keep(monkeypatch, check):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 1000)
    noise = "yes | head -c 300000"
    checks = f"symptom: {{stdout: {{{check}: bad}}}}\nexpect: {{stdout: {{lacks: bad}}}}"
    run = run_of(f"run: {noise}; echo bad; {noise}; echo end\n{checks}")
    assert (run.outcome, len(run.stdout), run.cut) == ("reproduced", 1000, ["stdout"])
    assert run.stdout.endswith("end\n")
    assert run_of(f"run: {noise}\n{checks}").outcome == "fixed"


def test_endless_output_ends_the_run(monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 1000)
    monkeypatch.setattr(limits, "JUDGED_BYTES", 1 << 20)
    run = run_of("run: 'yes'\nsymptom: {hang: true}")
    assert (run.outcome, run.hang) == ("error", False)
    assert "stdout passed the limit of 1 MiB" in run.reason


def test_predict_overrides_the_prediction():
    run = run_of(PASSING, predict="reproduced")
    assert (run.predicted, run.outcome, run.status) == ("reproduced", "fixed", "fail")
    assert run.rerun.endswith("--predict reproduced")


def test_local_skips_what_needs_real_interfaces():
    needs = run_of("requires: {network: true}")
    counts = run_of("expect: {nics: {n1: {eth0: {used: false}}}}")
    assert (needs.status, needs.backend, counts.status) == ("skip", None, "skip")
    assert "real network interfaces" in needs.reason
    assert "nics.n1.eth0.used" in counts.reason


def test_a_fault_of_the_testbed_is_never_the_symptom(monkeypatch):
    symptom = "run: exit 1\nsymptom: {exit: nonzero}"
    monkeypatch.setattr(LocalNodes, "fault", lambda self: "no space is left on /x")
    run = run_of(symptom)
    assert (run.outcome, run.status, run.reason) == ("error", "error", "no space is left on /x")
    monkeypatch.setattr(LocalNodes, "fault", lambda self: 1 / 0)
    assert "ZeroDivisionError" in run_of(symptom).reason


@skip_without("/dev/full")
def test_a_full_disk_is_an_error(monkeypatch):
    create = LocalNodes.create

    def create_on_a_full_disk(self, home):
        create(self, home)
        os.symlink("/dev/full", self.root / "run.sh")

    monkeypatch.setattr(LocalNodes, "create", create_on_a_full_disk)
    run = run_of(PASSING)
    assert run.outcome == "error"
    assert "No space left" in run.reason


def test_auto_takes_the_first_back_end_that_works_and_fits(monkeypatch):
    def create(name):
        backend = LocalBackend()
        backend.name = name
        backend.unavailable = lambda: "forbidden" if name == "namespaces" else None
        return backend

    monkeypatch.setattr(backends, "create", create)
    with closing(backends.Backends()) as auto:
        assert auto.choose(lambda backend: None).name == "docker"
        assert auto.choose(lambda backend: "no" if backend.name == "docker" else None).name == "local"
        with pytest.raises(Skip, match="forbidden; unfit"):
            auto.choose(lambda backend: None if backend.name == "namespaces" else "unfit")
    with pytest.raises(TestbedError, match="namespaces does not work here: forbidden"):
        backends.Backends("namespaces").choose(lambda backend: None)
    with pytest.raises(UsageError, match="did you mean 'docker'"):
        backends.Backends("doker")


SEND = """
from mpi4py import MPI
import sys
MPI.COMM_WORLD.bcast(bytes(int(sys.argv[1])))
"""


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_used_counts_the_last_job_alone(backend):
    need(backend)
    run = run_of(
        f"""
        cluster: {{nodes: 2, nics: {{a: , b: }}}}
        files: {{send.py: "{SEND.encode("unicode_escape").decode()}"}}
        run: |
          mpirun --host n1,n2 --mca btl_tcp_if_include a python send.py 3000000 &&
          "$(which mpiexec)" --host n1,n2 --mca btl_tcp_if_include b python send.py 3000000 &&
          mpirun --allow-run-as-root --version
        timeout: 120
        expect: {{nics: {{n1: {{a: {{used: false}}, b: {{used: true}}}}}}}}
        """,
        backend=backend,
    )
    assert run.outcome == "fixed", details(run)


def test_counters_that_cannot_be_read_at_a_launch_are_an_error(monkeypatch):
    need("namespaces")
    monkeypatch.setattr(traffic, "_LAUNCHER", traffic._LAUNCHER.replace(" cat ", " false "))
    run = run_of("run: mpirun -n 1 true\nexpect: {nics: {n1: {eth0: {used: false}}}}", backend="namespaces")
    assert (run.outcome, run.reason) == ("error", "cannot read the NICs' counters on n1")
