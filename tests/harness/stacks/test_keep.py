"""`--keep`: what is saved, and what is not."""

import shutil
import subprocess
from pathlib import Path

import pytest

from mpibed.running.options import Options
from mpibed.support import limits
from tests.harness.backends.availability import need
from tests.harness.host import skip_without
from tests.harness.stacks.programs import line, run_failing
from tests.harness.support import run_of

LEAVES_THINGS = """
cluster: {nodes: 2}
timeout: 120
run: |
  mkdir -p "a folder/empty"; echo made >"a folder/made"; mkfifo pipe
  ln -s "a folder/made" near; ln -s "$PWD/near" absolute; ln -s /etc/passwd out
  ln -s . here; ln -s here/.. up
  mpirun --host n1,n2 sh -c 'echo $OMPI_COMM_WORLD_RANK $TOKEN; echo oops >&2' >/dev/null
  echo "the token is $TOKEN"
"""


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("backend", ["local", "namespaces", "docker"])
def test_files_and_output_are_kept_and_no_link_leads_out(backend, tmp_path):
    need(backend)
    run = run_of(LEAVES_THINGS, backend=backend, env={"TOKEN": "s3cret"}, options=Options(keep=tmp_path))
    kept = Path(run.kept)
    assert listing(kept / "files") == [
        "a folder",
        "a folder/empty",
        "a folder/made",
        "absolute",
        "here",
        "near",
    ]
    assert (kept / "files/absolute").read_text() == "made\n"
    assert run.stack_notes == ["Not kept, being links that lead out or no readable files: pipe, out, up."]
    texts = {name: (kept / name).read_text() for name in ("stdout", "ranks/1.stdout", "ranks/0.stderr")}
    assert list(texts.values()) == ["the token is ******\n", "1 ******\n", "oops\n"]
    assert kept.stat().st_mode & 0o077 == 0


def test_output_is_whole_and_files_have_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 4096)
    monkeypatch.setattr(limits, "KEEP_BYTES", limits.MIB)
    run = run_of("run: seq 9999; echo small >a; truncate -s 50M huge", options=Options(keep=tmp_path))
    assert Path(run.kept, "stdout").read_text().split() == [str(number) for number in range(1, 10000)]
    assert listing(Path(run.kept, "files")) == ["a"]
    assert run.stack_notes == ["Only the first 1 MiB of the working files were kept."]


@skip_without("preloading")
@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
@pytest.mark.parametrize("limit", ["", "ulimit -c 0; "], ids=["as the host allows", "by gdb"])
def test_a_core_file_opens_at_the_crash(limit, tmp_path):
    run = run_failing(tmp_path, f"{limit}./p segv", options=Options(keep=tmp_path / "kept"))
    kept = Path(run.kept)
    assert (run.exit, "core dumped" in run.stderr, listing(kept / "files")) == (139, False, ["p", "p.c"])
    (core,) = (kept / "cores").iterdir()
    gdb = ["gdb", "-nx", "-batch", "-iex", "set auto-solib-add off", kept / "files/p", core, "-ex", "bt 1"]
    assert f"boom () at {line('boom')}" in subprocess.run(gdb, capture_output=True, text=True).stdout
    assert f"boom at {line('boom')}" in (kept / "stacks.txt").read_text()


@skip_without("preloading")
def test_it_is_said_when_no_core_file_can_be_had(tmp_path):
    (tmp_path / "gdb").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "gdb").chmod(0o755)
    case = "run: ulimit -c 0; mpirun -n 1 sh -c 'kill -SEGV $$'"
    run = run_of(case, env={"PATH": str(tmp_path)}, options=Options(keep=tmp_path / "kept"))
    assert any(note.startswith("No core file could be had") for note in run.stack_notes)
