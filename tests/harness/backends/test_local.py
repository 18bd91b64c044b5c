"""The local back end: its stand-ins, and that nothing outlives a run, however that ends."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from mpibed.backends.local import sweep
from mpibed.reports.terminal import details
from tests.harness.host import has, skip_without
from tests.harness.support import MPIBED, PASSING, is_alive, run_of, runs_in, wait_for, write_cases

# It leaves a child that ignores SIGTERM and, where the system lets us find it, has left the session.
ESCAPE = "os.setsid()" if has("subreaper") else "os.setpgid(0, 0)"
STUBBORN = f"""\
title: t
cluster: {{nodes: 2}}
files:
  stay.py: |
    import os, signal, sys, time
    if os.fork():
        sys.exit()
    {ESCAPE}
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open("left", "w") as file:
        print(os.getpid(), sys.argv[1], os.environ["HOME"], os.environ["MPIBED_SHM"], sep="\\n", file=file)
    os.rename("left", "ready")
    time.sleep(600)
expect: {{}}
run: |
  ssh n2 python stay.py $PPID
  until [ -e ready ]; do sleep 0.01; done
  mkdir -p locked/in && chmod 0 locked
  cp ready "$NOTES/new$$" && mv "$NOTES/new$$" "$NOTES/left$$"
"""
FOR_EVER = STUBBORN + "  sleep 600\n"


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    return folder


def remains(notes):
    found = []
    for note in notes.glob("left*"):
        child, _, *directories = note.read_text().splitlines()
        found += [child] * is_alive(int(child)) + [path for path in directories if Path(path).parent.exists()]
    return found


def start_harness(tmp_path, notes, workers=1):
    stuck = {f"b{number}": FOR_EVER for number in range(workers)}
    cases = write_cases(tmp_path / "cases", a=PASSING, **stuck, c=PASSING)
    command = [*MPIBED, "run", cases, "--backend", "local", "-n", str(workers), "--json", tmp_path / "r.json"]
    command += ["--env", f"NOTES={notes}"]
    harness = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    wait_for(lambda: len(list(notes.glob("left*"))) == workers and runs_in(tmp_path / "r.json"))
    return harness


def test_ssh_and_hostname_behave_as_between_machines(tmp_path, monkeypatch):
    (tmp_path / "it's(1)").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "it's(1)"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    run = run_of(
        """
        cluster: {nodes: [head, esac, far.example], nics: {e: {subnet: 10.7.0.0/24}}}
        run: |
          hostname
          ssh -x -o A=b -p2 -- me@esac hostname
          ssh 10.7.0.3 -l me 'hostname; hostname' -s
          ssh esac ssh localhost echo back on '\\$HOSTNAME'
          mkdir sub; cd sub; MINE=1 ssh esac 'echo "[$MINE]"; [ "$PWD" = "$HOME" ] && ls'
          touch "$TMPDIR/t" "$MPIBED_SHM/s"; ssh esac 'ls "$TMPDIR"; ls "$MPIBED_SHM"'
          echo piped | { ssh -n esac 'cat >/dev/null'; ssh esac cat; }
          ssh esac '[[ $BASH ]] && echo bash'
          ssh esac exit 4; echo status $?
          ssh elsewhere true; echo status $?
        expect:
          stdout:
            lines: [head, esac, far.example, far, back on esac, "[]", sub, piped, bash, status 4, status 255]
          stderr: {contains: Could not resolve hostname elsewhere}
        """
    )
    assert run.outcome == "fixed", details(run)
    assert "it's(1)" in run.environment["HOME"]


@pytest.mark.parametrize("name", ["a b", "a:b"])
def test_the_nodes_files_are_never_where_path_or_ld_preload_would_split_them(name, tmp_path, monkeypatch):
    (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / name))
    monkeypatch.setattr(tempfile, "tempdir", None)
    run = run_of("run: hostname")
    assert (run.stdout, name in run.environment["MPIBED_TRACE"]) == ("n1\n", False)


@pytest.mark.parametrize(
    ("text", "hang"), [(STUBBORN, False), (FOR_EVER + "timeout: 3", True)], ids=["end", "timeout"]
)
def test_nothing_survives_a_run(notes, text, hang):
    assert run_of(text, env={"NOTES": str(notes)}).hang == hang
    assert list(notes.glob("left*"))
    assert not remains(notes)


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 2)])
def test_an_interrupt_cleans_up_and_keeps_the_results_so_far(tmp_path, notes, number, workers):
    with start_harness(tmp_path, notes, workers) as harness:
        os.killpg(harness.pid, number)
        assert "Interrupted" in harness.communicate(timeout=60)[0]
    assert harness.returncode == 130
    assert not remains(notes)
    assert [run["case"] for run in runs_in(tmp_path / "r.json")] == ["a"]


def test_nothing_survives_sigkill_and_the_results_so_far_are_whole(tmp_path, notes):
    with start_harness(tmp_path, notes, workers=2) as harness:
        os.killpg(harness.pid, signal.SIGKILL)
    wait_for(lambda: not remains(notes))
    assert [run["case"] for run in runs_in(tmp_path / "r.json")] == ["a"]
    assert '"interrupted": true' in (tmp_path / "r.json").read_text()


@skip_without("/proc")
def test_a_killed_keeper_is_an_error_and_the_next_case_runs(tmp_path, notes):
    with start_harness(tmp_path, notes) as harness:
        sweep()
        assert len(remains(notes)) == 3, "a sweep must spare a live run"
        keeper = next(notes.glob("left*")).read_text().splitlines()[1]
        os.kill(int(keeper), signal.SIGKILL)
        harness.communicate(timeout=60)
    assert harness.returncode == 3
    assert [run["outcome"] for run in runs_in(tmp_path / "r.json")] == ["fixed", "error", "fixed"]
    wait_for(lambda: not remains(notes))


def test_a_sweep_takes_abandoned_directories_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("mpibed-local-dead", "other"):
        (tmp_path / name / "home").mkdir(parents=True)
    (tmp_path / "mpibed-local-link").symlink_to("other")
    assert str(tmp_path / "mpibed-local-dead") in sweep()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mpibed-local-link", "other"]
    assert (tmp_path / "other" / "home").exists()
