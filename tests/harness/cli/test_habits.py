"""`-v`, `-x`, `--lf`, `--timeout`, the progress line and shell completion."""

import subprocess

import pytest
from click.shell_completion import ShellComplete

from mpibed import cli
from mpibed.cli._completion import Bash
from mpibed.cli._progress import Progress
from mpibed.running.live import Echo
from mpibed.targets._real.forge import catalogue
from tests.harness.support import FAILING, MPIBED, PASSING, RELEASES, invoke, runs_in, write_cases
from tests.harness.terminal import at_terminal


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options):
        result = invoke("run", ".", "--backend=local", "--json=r.json", *options)
        result.cases = "".join(each["case"] for each in runs_in(tmp_path / "r.json"))
        return result

    return run


def test_x_stops_and_lf_remembers_until_a_run_passes(run, tmp_path):
    write_cases(tmp_path, a=PASSING, b=FAILING, c=FAILING)
    stopped = run("-x")
    assert (stopped.exit_code, stopped.cases) == (1, "ab")
    assert "\x1b" not in stopped.output
    assert run("--lf").cases == "b"
    write_cases(tmp_path, b=PASSING)
    assert (run("--lf").cases, run("--lf").cases, run("--lf").cases) == ("b", "abc", "c")


def test_timeout_replaces_that_of_the_case(run, tmp_path):
    write_cases(tmp_path, a="title: t\nrun: sleep 1000\ntimeout: 2000\nexpect: {}")
    assert run("--timeout=0.3").exit_code == 1
    (each,) = runs_in(tmp_path / "r.json")
    assert (each["hang"], "--timeout 0.3" in each["rerun"]) == (True, True)


def test_run_ends_with_the_known_bugs_of_its_target(run, tmp_path):
    write_cases(tmp_path, a=PASSING)
    assert "mpibed search --target python@5.0.3" in run("--target=python@5.0.3").output.splitlines()[-1]


def test_v_shows_output_before_the_script_ends(tmp_path):
    script = "printf 'a\\033[2J %s\\n' $TOKEN; until [ -e $GO ]; do sleep 0.02; done"
    write_cases(tmp_path, a=f"title: t\ntimeout: 120\nrun: |\n  {script}\nexpect: {{}}")
    options = ["-v", "--backend=local", "--env=TOKEN=hunter2", f"--env=GO={tmp_path}/go"]
    with subprocess.Popen([*MPIBED, "run", tmp_path, *options], stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(2)]
        (tmp_path / "go").touch()
        process.communicate()
    assert (lines, process.returncode) == (["--- a[python]\n", "a\\x1b[2J *******\n"], 0)


@pytest.mark.parametrize(
    ("shared", "shown"), [(False, "--- r\né ******** hunt\n****\n"), (True, "r| é ******** hunt\nr| ****\n")]
)
def test_v_masks_a_secret_that_comes_in_pieces(capsys, shared, shown):
    with Echo(["hunter22", "er22"], shared=shared).attempt("r") as sink:
        for byte in "é hunter22 hunt\n\0er22".encode():
            sink("stdout", bytes([byte]))
    assert capsys.readouterr().out == shown


def test_the_time_left_follows_the_pace(monkeypatch):
    clock = iter([0, 10, 20])
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", lambda: next(clock))
        progress = Progress("runs", 5)
        progress.step()
        progress.step()
    assert progress.text(24) == "2/5 runs, 24 s so far, about 26 s left"
    assert progress.text(200) == "2/5 runs, 3 min so far, about 20 s left"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bis", "bisect"),
        ("run --env NONE --matrix X ca", "cases/ cases/a.yaml cases/b.yaml"),
        ("shrink cases/a", "cases/a.yaml"),
        ("check cases/b", "cases/b.yaml"),
        ("run --target python+comm-info-d", "python+comm-info-dropped"),
        ("bisect --target mpich@4.1", "mpich@4.1.0 mpich@4.1.2"),
        ("exec --target sys", "system"),
    ],
)
def test_completion(tmp_path, monkeypatch, line, offered):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catalogue, "_ask", lambda *_: pytest.fail("it asked the channel"))
    monkeypatch.setattr(catalogue, "_remembered", lambda family, _: RELEASES[family])
    (write_cases(tmp_path / "cases", a="", b="") / "a.c").touch()
    *words, typed = line.split()
    items = ShellComplete(cli.mpibed, {}, "mpibed", "").get_completions(words, typed)
    assert [item.value for item in items] == offered.split()


def test_a_terminal_sees_progress_which_then_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    script = "if [ -e $GO.first ]; then until [ -e $GO ]; do sleep 0.02; done; fi; touch $GO.first"
    write_cases(tmp_path, a=f"title: t\ntimeout: 120\nrun: |\n  {script}\nexpect: {{}}")
    options = ["--repeat=2", "--backend=local", f"--env=GO={tmp_path}/go"]
    with at_terminal(tmp_path, "run", "a.yaml", *options) as (_, _, converse):
        assert b"1/2 attempts" in converse(b"", b" left")
        (tmp_path / "go").touch()
        assert b"\r\x1b[K[1/1] a on python" in converse(b"", b"1 passed")


def test_bash_completes_past_the_at_sign_where_it_splits_words(monkeypatch):
    monkeypatch.setenv("COMP_WORDS", "mpibed\nrun\n--target\npython\n@\n4.1\n--target\npython\n@\n5.0.3")
    monkeypatch.setenv("COMP_CWORD", "9")
    assert Bash(cli.mpibed, {}, "mpibed", "").complete() == "plain,@5.0.3"
