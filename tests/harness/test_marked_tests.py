"""`@pytest.mark.mpibed` and the fixture `testbed`, from a project with its own conftest and package."""

import re
from textwrap import dedent

import pytest

from tests.harness.backends.availability import need
from tests.harness.test_pytest_plugin import pytest_in

PROJECT = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\naddopts = "--strict-markers"',
    "src/library.py": "import yaml\ndef total(comm, text): return comm.allreduce(yaml.safe_load(text))",
    "tests/conftest.py": """
        import pytest
        def pytest_addoption(parser):
            parser.addoption("--weight", type=int, default=1)
        @pytest.fixture
        def world():
            from mpi4py import MPI
            return MPI.COMM_WORLD
    """,
    "tests/test_main.py": """
        import pathlib, pytest, library
        pytestmark = pytest.mark.mpibed(cluster={"nodes": 2})

        @pytest.mark.mpibed(ranks=4)
        @pytest.mark.parametrize("text", ["2"])
        def test_sum(world, text, pytestconfig):
            from mpi4py import MPI
            assert library.total(world, text) * pytestconfig.getoption("weight") == 24
            assert world.allgather(MPI.Get_processor_name()) == ["n1", "n1", "n2", "n2"]
            pathlib.Path.home().joinpath(f"from{world.rank}").touch()
            world.Barrier()
            assert len(list(pathlib.Path.home().glob("from*"))) == 4

        @pytest.mark.mpibed(ranks=4)
        def test_wrong(world):
            print("said by", world.rank, flush=True)
            assert world.rank < 3
            world.Barrier()

        def test_fixture(testbed):
            # With a program that does not start MPI, Open MPI 5.0's mpirun sometimes never exits.
            assert testbed.run("mpirun --host n1,n2 python -c 'import mpi4py.MPI'").ranks[1].host == "n2"
    """,
    "tests/test_endings.py": """
        import os, unittest, pytest
        pytestmark = pytest.mark.mpibed(ranks=2)

        def test_deadlock(world): world.recv(source=1 - world.rank)
        def test_crash(world): world.rank and os.kill(os.getpid(), 11); world.Barrier()
        def test_leaves(): os._exit(0)
        def test_skips(): pytest.skip("not today")
        def test_one_skips(world): world.rank and pytest.skip("not on this rank"); world.Barrier()
        def test_unmodelled(world):
            world.Revoke()
        @pytest.mark.xfail(strict=True)
        def test_known(world): assert world.rank == 0
        @pytest.fixture
        def untidy():
            yield
            raise OSError("in teardown")
        def test_teardown(untidy): pass
        @pytest.mark.mpibed(rank=2)
        def test_misspelt(): pass
        class TestOld(unittest.TestCase):
            def test_method(self): self.assertIn("OMPI_COMM_WORLD_RANK", os.environ)
    """,
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
    return tmp_path


@pytest.mark.parametrize(
    ("backend", "target"),
    [
        *((backend, "python") for backend in ("local", "namespaces", "docker")),
        *(
            pytest.param(each, "openmpi@5.0.7", marks=pytest.mark.releases)
            for each in ("namespaces", "docker")
        ),
    ],
)
def test_the_body_runs_on_every_rank_and_a_failure_names_its_rank(project, backend, target):
    need(backend)
    options = ["--weight=3", f"--mpi-backend={backend}", f"--mpi-target={target}"]
    output = pytest_in(project, "tests/test_main.py", *options, *(["-n2"] if backend == "local" else []))
    assert "1 failed, 2 passed" in output, output
    assert f"FAILED tests/test_main.py::test_wrong[{target}]" in output
    for text in ("rank 3 of 4 failed: assert 3 < 3", ">       assert world.rank < 3", "said by 3"):
        assert text in output


def test_what_the_target_lacks_skips_a_test_from_its_fixture_too(tmp_path):
    text = """
        import pytest
        @pytest.fixture
        def allocation(testbed): return testbed.run("srun true")
        def test_it(allocation): pass
    """
    (tmp_path / "test_lacking.py").write_text(dedent(text))
    assert " 1 skipped in" in pytest_in(tmp_path, "--mpi-backend=local")


def test_each_way_to_end_is_told(project):
    output = pytest_in(project, "tests/test_endings.py", "-v", "-rs", "--mpi-backend=local")
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", output)) == {
        **dict.fromkeys(["deadlock", "crash", "leaves", "teardown", "misspelt"], "FAILED"),
        **dict.fromkeys(["skips", "one_skips", "unmodelled"], "SKIPPED"),
        "known": "XFAIL",
        "method": "PASSED",
    }, output
    for text in ("Wait cycle: rank 0 -> rank 1", "died of SIGSEGV", "did not finish", "not today", "`rank`"):
        assert text in output


def test_the_ranks_explain_an_assert_as_fully_as_asked(tmp_path):
    text = """
        import pytest
        @pytest.mark.mpibed(ranks=1)
        def test_it(): assert list(range(50)) == list(range(1, 51))
    """
    (tmp_path / "test_long.py").write_text(dedent(text))
    assert "Full diff" in pytest_in(tmp_path, "-vv", "--mpi-backend=local")
