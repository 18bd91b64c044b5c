"""`exec` through an agent: standard input, the terminal, and on Docker the copy of the directory."""

import os
import subprocess
import termios

import pytest

from tests.harness.backends.availability import need
from tests.harness.support import MPIBED, PATIENCE
from tests.harness.terminal import at_terminal

BOTH = pytest.mark.parametrize("backend", ["namespaces", "docker"])


@BOTH
def test_input_output_status_and_changes_to_the_directory(backend, tmp_path):
    need(backend)
    work = tmp_path / "my work"
    (work / "old dir").mkdir(parents=True)
    for name in ("kept", "edited", "old dir/removed", "becomes-dir"):
        (work / name).write_text("before\n")
    (work / "link").symlink_to(tmp_path / "outside")
    (work / "up").symlink_to("../../../../../../elsewhere")
    untouched = (work / "kept").stat().st_ino, (work / "kept").stat().st_mtime_ns
    script = """
        cat; cat kept >&2; echo after >>edited; rm -r 'old dir' becomes-dir link
        mkdir -p becomes-dir link new/deep; echo x >link/x; echo '#!' >new/deep/tool; chmod +x new/deep/tool
        ln -s kept alias; ln kept hard; exit 42
    """
    text = "0123456789\n" * 300_000
    argv = [*MPIBED, "exec", "--backend", backend, "--", "bash", "-c", script]
    done = subprocess.run(argv, cwd=work, input=text, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout == text, done.stderr.splitlines()[-1]) == (42, True, "before")
    assert sorted(os.listdir(work)) == ["alias", "becomes-dir", "edited", "hard", "kept", "link", "new", "up"]
    assert (work / "edited").read_text() == "before\nafter\n"
    assert (work / "hard").read_text() == (work / "alias").read_text() == "before\n"
    assert ((work / "kept").stat().st_ino, (work / "kept").stat().st_mtime_ns) == untouched
    assert os.access(work / "new/deep/tool", os.X_OK)
    assert (work / "link/x").exists()
    assert os.readlink(work / "up") == "../../../../../../elsewhere"
    assert os.listdir(tmp_path) == ["my work"]


def test_a_directory_too_large_for_docker_is_refused(tmp_path, mpibed):
    need("docker")
    with (tmp_path / "big").open("w") as file:
        file.truncate(1 << 30)
    done = mpibed("exec", "--backend", "docker", "--", "true")
    assert (done.returncode, "the limit is 256 MiB" in done.stderr) == (2, True), done.stderr


def test_a_closed_pipe_ends_the_command(tmp_path):
    need("namespaces")
    script = '"$@" exec --backend namespaces yes | head -n1; echo ${PIPESTATUS[0]}'
    done = subprocess.run(
        ["bash", "-c", script, "-", *MPIBED], cwd=tmp_path, capture_output=True, timeout=PATIENCE
    )
    assert done.stdout == b"y\n141\n"


@BOTH
def test_a_shell_gets_the_terminal_its_size_and_ctrl_c(backend, tmp_path):
    need(backend)
    with at_terminal(tmp_path, "exec", "--backend", backend, "--", "bash", "--norc") as (
        harness,
        terminal,
        converse,
    ):
        converse(b"", b"$ ")
        converse(b"stty size\n", b"31 97")
        termios.tcsetwinsize(terminal, (20, 60))
        converse(b"until [ \"$(stty size)\" = '20 60' ]; do sleep 0.05; done; echo re''sized\n", b"resized")
        converse(b"sh -c \"echo sl''eeping; exec sleep 1000\"\n", b"sleeping")
        converse(b"\x03", b"$ ")
        converse(b"exit $?\n", b"exit")
        assert harness.wait(PATIENCE) == 130


def test_ctrl_c_reaches_a_command_whose_output_is_recorded(tmp_path):
    need("namespaces")
    script = "trap 'exit 9' INT; echo ready; read line; echo got $line; read line"
    arguments = ["--backend", "namespaces", "--json", "out.json", "--", "bash", "-c", script]
    with at_terminal(tmp_path, "exec", *arguments) as (harness, _, converse):
        converse(b"", b"ready")
        converse(b"this\n", b"got this")
        converse(b"\x03", b"")
        assert harness.wait(PATIENCE) == 9
