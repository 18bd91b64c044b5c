"""The Python targets: names, predictions, skips, and what a real job leaves as evidence."""

import pytest

from mpibed.reports.terminal import details
from mpibed.running.expectations import needs_of, prediction, refusal, unmodelled_bug
from mpibed.support.errors import UsageError
from mpibed.targets import default_targets, resolve_all, resolve_one
from tests.harness.support import WRAPPED_KILL, case_of, run_of

DEFECT = "comm-info-dropped"
BUG = "symptom: {exit: 1}\naffected: '>=5.0.0rc4,<5.0.4'\n"
MODELLED = f"{BUG}defect: {DEFECT}\n"

HARMLESS_DEFECT = """
from mpibed_runtime.public import Defect, load_defect
known = load_defect("comm-info-dropped")
DEFECT = Defect(summary="the same, under another name", replaces=known.replaces)
"""


@pytest.mark.parametrize(
    ("name", "text", "answer"),
    [
        ("python", MODELLED, "fixed"),
        ("python@5.0", MODELLED, "fixed"),
        (f"python+{DEFECT}", MODELLED, "reproduced"),
        (f"python@4.1+{DEFECT}", MODELLED, "reproduced"),
        (f"python+{DEFECT}", BUG, "does not name the defect"),
        ("python@5.0.3", MODELLED, "reproduced"),
        ("python@5.0.0rc6", MODELLED, "reproduced"),
        ("python@5.0.5", MODELLED, "fixed"),
        ("python@5.0.3", "", "fixed"),
        ("python@5.0.3", BUG, "no defect of it shows it"),
        ("python@5.0.10", MODELLED.replace("<5.0.4", "<6"), "no defect of it shows it"),
        ("python", "requires: {target: real}", "needs a real MPI"),
        ("python", "requires: {release: '>=5.0.7'}", "fixed"),
        ("python", "series: 4.1\nrequires: {release: '>=5'}", "needs a release >=5, not 4.1."),
        ("python@5.0", "series: 4.1\nrequires: {release: '>=5'}", "fixed"),
        ("python@4.1", "requires: {components: [osc/pt2pt, btl/vader]}", "fixed"),
        ("python@5.0", "requires: {components: [osc/pt2pt]}", "needs osc/pt2pt"),
        ("python", "requires: {components: [coll/own]}\nfiles: {lib/mca_coll_own.py: }", "fixed"),
    ],
)
def test_predictions_and_skips(name, text, answer):
    target, case = resolve_one(name), case_of(text)
    needs = needs_of(case)
    traits = target.traits(needs)
    reason = refusal(case, needs, traits) or target.refusal(needs) or unmodelled_bug(case, needs, traits)
    assert answer in (reason or prediction(case, traits))


@pytest.mark.parametrize(
    "name",
    [
        "mpich",
        "python3",
        "python@",
        "python@5",
        "python@4.0.5",
        "python@5.0.99",
        "python+nope",
        "python@5.0.3+x.py",
    ],
)
def test_unknown_targets_are_refused(name):
    with pytest.raises(UsageError):
        resolve_one(name)


def test_default_targets_are_green_and_red():
    assert [target.name for target in default_targets(DEFECT)] == ["python", f"python+{DEFECT}"]
    assert [target.name for target in default_targets(None)] == ["python"]
    assert len(resolve_all(["python", "python"])) == 1


def test_a_release_gets_its_series_and_its_defects():
    environment = run_of("series: 4.1", target="python@5.0.3").environment
    assert environment["MPIBED_SERIES"] == "5.0"
    assert DEFECT in environment["MPIBED_DEFECTS"].split(":")
    assert DEFECT not in run_of("", target="python@5.0.5").environment["MPIBED_DEFECTS"]


def test_a_defect_of_one_s_own_without_effect_fails_and_a_broken_one_is_an_error(tmp_path):
    text = "defect: ./mine.py\nrun: mpirun -n 1 true\nsymptom: {exit: nonzero}"
    (tmp_path / "mine.py").write_text(HARMLESS_DEFECT)
    run = run_of(text, tmp_path, f"python+{tmp_path}/mine.py")
    assert (run.predicted, run.outcome, run.status) == ("reproduced", "fixed", "fail"), details(run)
    (tmp_path / "mine.py").write_text("def broken(:")
    run = run_of(text, tmp_path, "python+./mine.py")
    assert run.outcome == "error"
    assert "SyntaxError" in run.reason


def test_facts_and_decisions_are_those_of_the_last_job():
    run = run_of(
        """
        cluster: {nodes: 2}
        files: {all.py: "from mpi4py import MPI; MPI.COMM_WORLD.alltoall([0, 1, 2])"}
        run: |
          mpirun -n 5 true
          mpirun --host n1:1,n2:2 --bind-to core --mca pml ob1 python all.py
        expect:
          ranks:
            all: {pml: ob1, mtl: null}
            1-2: {host: n2, btl: {0: [tcp]}}
            2: {cpus: 1, btl: {1: {contains: sm}}}
        """
    )
    assert run.outcome == "fixed", details(run)
    assert [facts["rank"] for facts in run.ranks] == [0, 1, 2]
    assert list(run.ranks[0]["btl"]) == ["0", "1", "2"]
    chosen = [(rank, each.chosen) for each in run.decisions if each.framework == "pml" for rank in each.ranks]
    assert chosen == [(rank, ["ob1"]) for rank in range(3)]
    assert run.variables["pml"].value == "ob1"
    assert [(node.name, len(node.cores)) for node in run.layout] == [("n1", 8), ("n2", 8)]


@pytest.mark.parametrize(("last", "ranks"), [("--no-such-option true", 0), ("--version", 2)])
def test_an_mpirun_that_starts_no_rank_is_the_last_job_unless_it_only_informs(last, ranks):
    assert len(run_of(f"run: mpirun -n 2 true; mpirun {last}; true").ranks) == ranks


def program(code, checks, timeout=60):
    command = f"mpirun -n 2 python -c 'from mpi4py import MPI; import os, time; w = MPI.COMM_WORLD; {code}'"
    return run_of(f"run: |\n  {command}\n  true\ntimeout: {timeout}\nsymptom: {checks}\nexpect: {{exit: 9}}")


def test_a_deadlock_is_a_hang_even_if_the_script_goes_on():
    run = program("w.recv(source=1 - w.rank)", "{hang: true, ranks: {all: {pml: ob1}}}")
    assert (run.outcome, run.exit) == ("reproduced", None), details(run)
    assert "recv" in run.hang_report


def test_the_time_limit_of_mpirun_is_a_hang():
    run = run_of("run: mpirun --timeout 1 -n 1 sleep 60")
    assert (run.hang, run.exit) == (True, None)


def test_a_signal_counts_under_a_wrapper_script_and_a_plain_status_does_not():
    run = run_of(f"run: |\n  {WRAPPED_KILL} | cat")
    assert (run.outcome, run.signals) == ("error", ["SIGKILL"])
    assert program("os._exit(139)", "{exit: 0}").signals == []


def test_a_rank_s_signal_counts_and_the_harness_s_kill_does_not():
    assert program("w.rank and os.kill(os.getpid(), 11); w.Barrier()", "{signal: SIGSEGV}").signals == [
        "SIGSEGV"
    ]
    run = program("time.sleep(600)", "{hang: true}", timeout=2)
    assert (run.outcome, run.signals) == ("reproduced", []), details(run)


def test_what_is_not_modelled_is_a_skip_even_if_the_script_hides_it():
    run = run_of("run: mpirun --xterm 0 true; true")
    assert run.status == "skip"
    assert "--xterm" in run.reason


@pytest.mark.parametrize("release", ["5.0.3", "5.0.0rc6", "4.1.4"])
def test_a_release_gives_its_own_version_on_every_node(mpi, release):
    code = "from mpi4py import MPI; MPI.get_vendor(); print(MPI.Get_library_version())"
    script = f"mpirun --version; ompi_info --version; mpirun --host n2 python -c '{code}'"
    assert mpi(script, cluster={"nodes": 2}, target=f"python@{release}").stdout.count(release) == 3


def test_a_release_is_skipped_only_after_its_defects_have_failed_to_show_the_bug():
    code = 'from mpi4py import MPI; print(len(MPI.Info.Create({"a": "b"}).Dup().Dup()))'
    checks = "symptom: {stdout: {lines: '0'}}\nexpect: {stdout: {lines: '1'}}"
    text = f"affected: '>=5.0.3'\nrun: |\n  mpirun -n 1 python -c '{code}'\n{checks}"
    assert run_of(text, target="python@5.0.5").outcome == "reproduced"
    unmodelled = run_of(text, target="python@5.0.3")
    assert (unmodelled.outcome, "try the real release" in unmodelled.reason) == ("skipped", True)


def test_a_case_that_runs_as_root_needs_no_flag_as_on_a_real_release(mpi):
    assert mpi("mpirun -n 1 echo ran", cluster={"user": "root"}).stdout == "ran\n"
