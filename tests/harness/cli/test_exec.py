"""`mpibed exec` on the local back end."""

import os
import select
import signal
import subprocess
import sys

from mpibed.backends.local import LocalNodes
from tests.harness.support import MPIBED, invoke, is_alive, runs_in, write_cases

EXEC = ["exec", "--backend", "local"]
WITH_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


def test_it_runs_here_with_the_caller_s_streams_and_status(mpibed, tmp_path):
    script = 'cat > got; echo "$1 on $(hostname)"; echo note >&2; exit 7'
    result = mpibed(*EXEC, "sh", "-c", script, "sh", "--json $x", input="fed")
    assert (result.returncode, result.stdout, result.stderr) == (7, "--json $x on n1\n", "note\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("got", "fed")]


def test_statuses_are_a_shell_s(mpibed):
    assert mpibed(*EXEC, "--", "no-such-program").returncode == 127
    assert mpibed(*EXEC, input="kill -SEGV $$").returncode == 128 + signal.SIGSEGV


def test_json_has_one_run_with_facts_and_no_verdict(mpibed, tmp_path):
    write_cases(tmp_path, two="cluster: {nodes: [a, b]}")
    command = ["mpirun", "--host", "a,b", "hostname"]
    result = mpibed(*EXEC, "--cluster", "two.yaml", "--json", "r.json", "--", *command)
    (run,) = runs_in(tmp_path / "r.json")
    assert sorted(result.stdout.split()) == ["a", "b"], result.stderr
    assert (run["stdout"], run["exit"], run["backend"]) == (result.stdout, 0, "local")
    assert [facts["host"] for facts in run["ranks"]] == ["a", "b"]
    assert not run.keys() & {"predicted", "outcome", "status", "reason"}


def test_output_is_live_and_an_interrupt_ends_the_command(tmp_path):
    command = [*MPIBED, *EXEC, "--json", "r.json", "--", "sh", "-c", "echo $$; exec sleep 600"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as harness:
        pid = int(harness.stdout.readline())
        harness.send_signal(signal.SIGINT)
        assert harness.wait(60) == 130
    assert not is_alive(pid)


def test_at_a_terminal_the_shell_outlives_ctrl_c(tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", WITH_TERMINAL, *MPIBED, *EXEC]

    def converse(keys, answer):
        os.write(ours, keys)
        seen = b""
        while answer not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen(command, cwd=tmp_path, stdin=theirs) as harness:
        try:
            converse(b"sh -c 'echo on-$(hostname); exec sleep 600'\n", b"on-n1")
            converse(b"\x03", b"bash-")
            converse(b"echo status=$?; exit 3\n", b"status=130")
            assert harness.wait(60) == 3
        finally:
            harness.kill()
            os.close(ours)
            os.close(theirs)


def test_a_fault_of_the_testbed_leaves_no_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LocalNodes, "fault", lambda self: "no space is left on /x")
    result = invoke(*EXEC, "--json", "r.json", "true")
    assert (result.exit_code, "no space is left" in result.output) == (3, True)
    assert not (tmp_path / "r.json").exists()
