"""`mpibed shell`, at a terminal and with -c."""

import termios

import pytest

from tests.harness.backends.availability import need
from tests.harness.support import PATIENCE
from tests.harness.terminal import at_terminal

CASE = """
title: A rank that waits
cluster: {nodes: [head, other]}
files:
  prog.py: |
    import os, signal
    from mpi4py import MPI
    print("pid", os.getpid(), "on", MPI.Get_processor_name(), flush=True)
    if "WAIT" in os.environ:
        signal.pause()
run: mpirun --host other python prog.py
expect: {}
"""


@pytest.fixture(autouse=True)
def _case(tmp_path):
    (tmp_path / "case.yaml").write_text(CASE)


def resize(terminal, converse, rows):
    termios.tcsetwinsize(terminal, (rows, 60))
    converse(
        b"until [ \"$(stty size)\" = '%d 60' ]; do sleep 0.05; done; echo re''sized\n" % rows, b"resized"
    )


def interrupt(converse, prompt):
    converse(b"sh -c \"echo sl''eeping; exec sleep 1000\"\n", b"sleeping")
    converse(b"\x03", prompt)
    converse(b"echo status $?\n", b"status 130")


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_each_node_has_a_terminal_with_ctrl_c_resizing_and_gdb(backend, tmp_path):
    need(backend)
    with at_terminal(tmp_path, "shell", "case.yaml", "--backend", backend) as (harness, terminal, converse):
        assert b"`run-case` runs its script" in converse(b"", b"head:~$ ")
        assert b"on other" in converse(b"run-case; echo en''ded\n", b"ended")
        resize(terminal, converse, 20)
        interrupt(converse, b"head:~$ ")
        converse(b"mpirun -x WAIT=1 --host other python prog.py >out </dev/null &\n", b"head:~$ ")

        converse(b"ssh other\n", b"other:~$ ")
        resize(terminal, converse, 25)
        interrupt(converse, b"other:~$ ")
        converse(b"until read _ pid _ <out; do sleep 0.05; done; echo fo''und\n", b"found")
        converse(b"gdb -q -nx -readnever -iex 'set height 0' -p $pid\n", b"(gdb) ")
        converse(b"frame\n", b"#0 ")
        converse(b"detach\n", b"detached")
        converse(b"quit\n", b"other:~$ ")
        converse(b"exit 7\n", b"head:~$ ")

        converse(b"exit $?\n", b"exit")
        assert harness.wait(PATIENCE) == 7


def test_a_command_gets_the_files_and_the_input_and_gives_its_status(mpibed):
    done = mpibed(
        "shell", "case.yaml", "--backend", "local", "-c", "cat; ls; run-case; exit 4", input="typed\n"
    )
    assert (done.returncode, done.stderr) == (4, "")
    assert done.stdout.startswith("typed\nprog.py\npid ") and done.stdout.endswith(" on other\n")


def test_a_target_that_the_case_rules_out_is_refused(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE + "requires: {target: real}\n")
    done = mpibed("shell", "case.yaml", "-c", "true")
    assert (done.returncode, done.stderr) == (5, "mpibed: needs a real MPI\n")


def test_a_sweep_gives_the_shell_one_combination(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE + "matrix: {NP: [2, 3], KIND: [a, b]}\n")
    done = mpibed("shell", "case.yaml", "--backend", "local", "--matrix", "NP=3", "-c", "echo $NP $KIND")
    assert done.stdout == "3 a\n"
    assert "taking the first combination, NP=3 KIND=a" in done.stderr
