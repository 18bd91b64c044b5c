from pathlib import Path

import pytest

from mpibed.authoring.record import _checks
from mpibed.case.loading import load_case, parse_case
from tests.harness.support import made_up_run

REPORT = """A copy of a copy is empty.
```python
import os
from mpi4py import MPI
info = MPI.Info.Create({"a": "b"})
print(f"[n1:{os.getpid()}] keys of the second copy:", len(info.Dup().Dup()))
```
mpirun -n 1 python dup.py
"""


@pytest.mark.parametrize("bad", ["python+info-dup-twice", "python@5.0.5"])
def test_the_proposed_checks_are_red_and_green(mpibed, tmp_path, bad):
    done = mpibed("new", "dup", "--from", "-", "--record", bad, "python", "--backend", "local", input=REPORT)
    assert done.returncode == 0, done.stderr
    assert load_case(tmp_path / "dup.yaml").symptom.stdout.contains == ["keys of the second copy: 0"]
    done = mpibed("run", "dup.yaml", "--backend", "local", "--target", bad, "--target", "python")
    assert done.returncode == 0, done.stdout
    assert "2 passed" in done.stdout


def test_with_no_difference_the_case_is_still_written_and_can_be_recorded_later(mpibed, tmp_path):
    done = mpibed(
        "new", "dup", "--from", "-", "--record", "python", "python@5.0", "--backend", "local", input=REPORT
    )
    assert (done.returncode, "do not differ" in done.stderr) == (1, True)
    written = (tmp_path / "dup.yaml").read_text()

    done = mpibed("new", "dup", "--record", "python+info-dup-twice", "python", "--backend", "local")
    assert parse_case(done.stdout.encode(), Path("dup.yaml")).defect == "info-dup-twice"
    assert (tmp_path / "dup.yaml").read_text() == written


@pytest.mark.parametrize(
    ("report", "reason"),
    [("mpirun -n 1 ./absent", "lacks the program absent"), ("mpirun -n 1 false", "exits with 1 on both")],
)
def test_a_case_that_fails_everywhere_gets_no_checks(new, report, reason):
    new(report, "--record", "python@4.1", "python@5.0", "--backend", "local", status=1)
    assert reason in new.output
    assert load_case(Path("bug.yaml")).symptom is None


def test_the_case_takes_the_series_of_the_bad_target(new):
    case = new(REPORT, "--record", "python@4.1+info-dup-twice", "python", "--backend", "local", status=None)
    assert case.series == "4.1"
    assert case.symptom.exit == 0  # so that a crash does not pass for it


def test_only_what_repeats_is_proposed():
    crashes = [
        made_up_run(
            exit=139, signals=["SIGSEGV"], stderr=f"[n1:{pid}] Failing at address 0x{pid}\nluck {pid % 2}\n"
        )
        for pid in (4000, 4001)
    ]
    assert _checks(crashes, [made_up_run(), made_up_run()]) == {
        "exit": "nonzero",
        "signal": "SIGSEGV",
        "stderr": {"contains": ["Failing at address"]},
    }
    assert _checks([made_up_run(exit=None, hang=True)] * 2, [made_up_run()] * 2) == {"hang": True}
    assert _checks([made_up_run(exit=None, hang=True), made_up_run()], [made_up_run()] * 2) == {}


def test_a_long_line_is_not_shortened_to_what_both_runs_print():
    bad, good = (made_up_run(stdout="0, " * 100 + end) for end in ("wrong", "right"))
    (text,) = _checks([bad, bad], [good, good])["stdout"]["contains"]
    assert (text in bad.stdout, text in good.stdout) == (True, False)


def test_facts_tell_runs_apart_when_output_does_not():
    bad, good = (made_up_run(ranks=[{"rank": 0, "pml": "cm", "windows": [osc]}]) for osc in ("ucx", "pt2pt"))
    assert _checks([bad, bad], [good, good]) == {"ranks": {"0": {"windows": ["ucx"]}}}


def test_facts_that_differ_by_the_way_are_not_proposed():
    def pair(stdout, enabled):
        return [made_up_run(stdout=stdout, ranks=[{"rank": 0, "comms": {"world": {"enabled": enabled}}}])] * 2

    assert _checks(pair("", ["basic", "libnbc"]), pair("", ["libnbc", "basic"])) == {}
    assert _checks(pair("the wrong sum", ["basic"]), pair("the right sum", ["han"])).keys() == {"stdout"}
    assert _checks(pair("", ["basic"]), pair("the right sum", ["han"])) == {}


def test_a_symptom_of_silence_lacks_what_the_good_target_prints(new):
    report = "mpirun -n 1 sh -c '[ $MPIBED_SERIES = 4.1 ] || echo all went well'"
    case = new(report, "--record", "python@4.1.6", "python@5.0", "--backend", "local")
    assert (case.symptom.stdout.lacks, case.symptom.exit) == (["all went well"], 0)
    assert (case.expect.stdout.contains, case.affected) == (["all went well"], "==4.1.6")
