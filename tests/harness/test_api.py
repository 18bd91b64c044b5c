"""`mpibed.Testbed` and its neighbours, and the manual's examples of them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import mpibed
from mpibed import api
from tests.harness.test_pytest_plugin import pytest_in

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/use/python.md").read_text())
MPI = "from mpi4py import MPI; w = MPI.COMM_WORLD; "


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manual_s_examples(example, tmp_path):
    (tmp_path / "test_example.py").write_text(example)
    if "def test_" in example:
        assert " 1 passed" in pytest_in(tmp_path)
    else:
        subprocess.run([sys.executable, tmp_path / "test_example.py"], cwd=ROOT, check=True)


def test_the_package_offers_the_api_and_nothing_else():
    assert all(getattr(mpibed, name) is getattr(api, name) for name in api.__all__)
    assert not hasattr(mpibed, "judge")


@pytest.fixture
def bed():
    with mpibed.Testbed({"nodes": {"a": None, "b": {"nics": {"eth0": None}}}}, backend="local") as bed:
        yield bed


def test_files_may_be_text_bytes_or_paths_and_each_run_starts_afresh(bed, tmp_path):
    (tmp_path / "copied").write_text("3")
    assert bed.run("cat a d/b c", files={"a": "1", "d/b": b"2", "c": tmp_path / "copied"}).stdout == "123"
    assert bed.run("ls").stdout == ""


def test_a_crash_and_a_deadlock_are_results(bed):
    crashed = bed.run("mpirun --host a,b sh -c 'kill -SEGV $$'")
    assert (crashed.exit, crashed.signals, crashed.hang) == (139, ["SIGSEGV"], False)
    stuck = bed.run(f"mpirun --host a,b python -c '{MPI}w.recv()'")
    assert (stuck.exit, stuck.hang, "rank 1 on b: in recv" in stuck.hang_report) == (None, True, True)
    assert stuck.ranks[1].pml == "ob1"


@pytest.mark.parametrize("script", ["srun true", f"python -c '{MPI}w.Revoke()'"])
def test_what_the_target_lacks_is_a_skip(bed, script):
    with pytest.raises(mpibed.Skip):
        bed.run(script)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"cluster": {"node": 2}}, "did you mean 'nodes'"),
        ({"cluster": {"nics": {"eth0": {"subnet": "x"}}}}, "cluster.nics.eth0.subnet"),
        ({"target": "mpi"}, "Valid forms: python"),
        ({"backend": "dokcer"}, "did you mean 'docker'"),
        ({"env": {"HOME": "/"}}, "mpibed sets this itself"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(arguments, said):
    with pytest.raises(mpibed.UsageError, match=said):
        mpibed.Testbed(**arguments)


@pytest.mark.parametrize(
    "options", [{"files": {"../x": ""}}, {"files": {"x": Path("absent")}}, {"timeout": 0}]
)
def test_a_mistake_in_a_run_is_named(bed, options):
    with pytest.raises(mpibed.UsageError):
        bed.run("true", **options)
