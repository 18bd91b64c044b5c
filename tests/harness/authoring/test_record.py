from pathlib import Path

import pytest

from mpibed.authoring import bisection, record
from mpibed.authoring.contrast import propose
from mpibed.case.loading import dump_case, load_case, parse_case
from mpibed.targets import resolve
from tests.harness.backends.availability import need
from tests.harness.support import invoke, made_up_run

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


def symptom_of(bad, good, subject=""):
    """Each side is a list of runs, or the fields of one that repeats."""
    runs = [each if isinstance(each, list) else [made_up_run(**each)] * 2 for each in (bad, good)]
    return propose(*runs, subject)[0]


def test_only_what_repeats_is_proposed():
    crashes = [
        made_up_run(
            exit=139, signals=["SIGSEGV"], stderr=f"[n1:{pid}] Failing at address 0x{pid}\nluck {pid % 2}\n"
        )
        for pid in (4000, 4001)
    ]
    assert symptom_of(crashes, {}) == {
        "exit": "nonzero",
        "signal": "SIGSEGV",
        "stderr": {"contains": ["Failing at address"]},
    }
    assert symptom_of({"exit": None, "hang": True}, {}) == {"hang": True}
    assert symptom_of([made_up_run(exit=None, hang=True), made_up_run()], {}) == {}


def test_a_long_line_is_not_shortened_to_what_both_runs_print():
    bad, good = ("0, " * 100 + end for end in ("wrong", "right"))
    (text,) = symptom_of({"stdout": bad}, {"stdout": good})["stdout"]["contains"]
    assert (text in bad, text in good) == (True, False)


@pytest.mark.parametrize("garbage", ["1970496882", "-559", "6.9e-310", "nan", "\ufffd\x01"])
def test_a_wrong_value_that_may_be_garbage_is_not_quoted(garbage):
    symptom = symptom_of({"stdout": f"rank 3 got {garbage}"}, {"stdout": "rank 3 got 5050"})
    assert symptom == {"stdout": {"contains": ["rank 3 got"], "lacks": ["rank 3 got 5050"]}, "exit": 0}


@pytest.mark.parametrize(
    ("stream", "bad", "good"),
    [
        ("stdout", "Open MPI v5.0.5, Jul 23", "Open MPI v5.0.6, Nov 15"),
        ("stdout", "('Open MPI', (5, 0, 5))", "('Open MPI', (5, 0, 6))"),
        ("stdout", "loaded from /opt/old/lib", "loaded from /opt/new/lib"),
        ("stderr", "", "a notice of the newer build"),
    ],
)
def test_what_only_tells_the_builds_apart_is_not_proposed(stream, bad, good):
    assert symptom_of({stream: bad}, {stream: good}) == {}


def test_facts_count_only_if_the_case_is_about_them():
    bad, good = ({"ranks": [{"rank": 0, "cpus": [cpu], "windows": [osc]}]} for cpu, osc in enumerate("ab"))
    assert symptom_of(bad, good, "mpirun ./a.out") == {}
    assert symptom_of(bad, good, "MPI_Win_create")["ranks"] == {"0": {"windows": ["a"]}}
    assert symptom_of(bad, good, "mpirun --map-by core")["ranks"] == {"0": {"cpus": [0]}}


def test_the_order_of_components_is_never_proposed():
    def run(*enabled, stdout=""):
        return {"stdout": stdout, "ranks": [{"rank": 0, "comms": {"world": {"enabled": list(enabled)}}}]}

    assert symptom_of(run("basic", "libnbc"), run("libnbc", "basic"), "coll") == {}
    check = symptom_of(run("basic", "libnbc"), run("libnbc", "basic", "han"), "coll")["ranks"]["0"]
    assert check == {"comms": {"world": {"enabled": {"lacks": ["han"]}}}}
    assert "ranks" not in symptom_of(run("basic", stdout="wrong"), run("han", stdout="right"), "coll")


IF_BAD = "[ $MPIBED_SERIES = 5.0 ] ||"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("bash -c 'for n in a b c d e f g h; do echo $n is $((RANDOM % 2)); done'", ""),
        (f"bash -c '{IF_BAD} /bin/true; echo my process is $(bash -c \"echo \\$\\$\")'", "do not differ"),
        ("sh -c '[ $MPIBED_SERIES = 4.1 ] || { echo refused >&2; exit 3; }'", "Name the bad target first"),
        (f"sh -c '{IF_BAD} prte'", "this target has no prte"),
    ],
)
def test_a_difference_that_is_no_bug_gets_no_checks(new, command, reason):
    need("namespaces")
    new(f"mpirun -n 1 {command}", "--record", "python@4.1", "python@5.0", "--backend", "namespaces", status=1)
    assert reason in new.output.partition("no checks were proposed")[2]


def test_a_rank_that_kills_itself_can_be_recorded(new):
    case = new(f"mpirun -n 1 sh -c '{IF_BAD} kill -9 $$'", "--record", "python@4.1", "python@5.0")
    assert case.symptom.signal == "SIGKILL"


def test_affected_comes_from_trying_other_releases(new, monkeypatch):
    def outcome(target):
        return "reproduced" if "4.1.5" <= target.name.partition("@")[2] < "5.0.6" else "fixed"

    def observe(case, target, *_, **__):
        return made_up_run(stdout=f"the bug is {outcome(target)}")

    releases = [f"openmpi@{each}" for each in ("4.1.4", "4.1.5", "4.1.6", "5.0.0", "5.0.3", "5.0.5", "5.0.6")]
    monkeypatch.setattr(bisection, "every_release", lambda _: [resolve(name)[0] for name in releases])
    monkeypatch.setattr(record, "observe_case", observe)
    monkeypatch.setattr(
        record, "run_case", lambda _, target, *__, **___: made_up_run(outcome=outcome(target))
    )
    assert new("mpirun -n 1 true", "--record", "openmpi@5.0.5", "openmpi@5.0.6").affected == ">=4.1.5,<5.0.6"


def test_a_symptom_of_silence_lacks_what_the_good_target_prints(new):
    report = "mpirun -n 1 sh -c '[ $MPIBED_SERIES = 4.1 ] || echo all went well'"
    case = new(report, "--record", "python@4.1.6", "python@5.0", "--backend", "local")
    assert (case.symptom.stdout.lacks, case.symptom.exit) == (["all went well"], 0)
    assert (case.expect.stdout.contains, case.affected) == (["all went well"], "==4.1.6")


def test_the_reported_releases_of_a_draft_give_way_to_recorded_ones(new, monkeypatch):
    assert new("With Open MPI 5.0.3 this hangs:\n$ mpirun -n 1 true").affected == "==5.0.3"
    given = []
    monkeypatch.setattr(record.Recorder, "record", lambda _, case: given.append(case.affected) or case)
    invoke("new", "bug", "--record", "python@5.0.5", "python")
    Path("bug.yaml").write_text(dump_case(load_case(Path("bug.yaml"))))  # as after a person's review
    invoke("new", "bug", "--record", "python@5.0.5", "python")
    assert given == [None, "==5.0.3"]
