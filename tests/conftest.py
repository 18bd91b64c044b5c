"""Fixtures that run the product as a user would."""

import os
import signal
import subprocess

import msgspec
import pytest

from mpibed.case.loading import empty_case
from mpibed.cluster.spec import ClusterSpec
from mpibed.reports.terminal import details
from mpibed.targets._real.forge import catalogue
from tests.harness.support import MPIBED, RELEASES, run_once

pytest_plugins = ["pytester"]
collect_ignore = ["harness/released"]

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_channel(request, monkeypatch):
    """Only the tests that install releases ask conda-forge which there are."""
    if not request.node.get_closest_marker("releases") and "channel" not in request.fixturenames:
        monkeypatch.setattr(catalogue, "_ask", lambda family, _: RELEASES[family])
        monkeypatch.setattr(catalogue, "_remembered", lambda *_: [])
        monkeypatch.setattr(catalogue, "installed_releases", lambda _: [])


@pytest.fixture
def mpi(tmp_path):
    """Run a script on local nodes, and return its `Run`. Unless `check` is false, it must exit with 0.

    mpi("mpirun --host n1,n2 python p.py", files={"p.py": "..."}, cluster={"nodes": 2}, target="python@4.1")
    """

    def run(script, files=None, cluster=None, target="python", timeout=120, check=True, backend="local"):
        case = msgspec.structs.replace(
            empty_case(tmp_path / "test.yaml"),
            run=script,
            files=files or {},
            cluster=msgspec.convert(cluster or {}, ClusterSpec),
            defect=target.partition("+")[2] or None,
            timeout=timeout,
        )
        result = run_once(case, target, backend, predict="fixed")
        assert not check or result.outcome == "fixed", details(result)
        return result

    return run


@pytest.fixture
def mpibed(tmp_path):
    """Run the `mpibed` command in the test's own folder, and return the finished process."""

    def run(*arguments, input=None, **environment):
        return subprocess.run(
            [*MPIBED, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run
