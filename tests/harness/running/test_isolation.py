"""What a run takes from the host: a clean environment, what `--env` passes, and none of its MPI tools."""

import os
import tempfile
from pathlib import Path

import msgspec
import pytest

from mpibed.reports.terminal import details
from tests.harness.backends.availability import need
from tests.harness.support import run_of

BACKENDS = pytest.mark.parametrize("backend", ["local", "namespaces", "docker"])


@BACKENDS
def test_none_of_the_caller_s_variables_reach_a_node(monkeypatch, backend):
    need(backend)
    for name in ["OMPI_MCA_pml", "MPIBED_DEFECTS", "BASH_ENV", "PYTHONPATH", "LC_ALL", "DEPLOY_TOKEN"]:
        monkeypatch.setenv(name, "leak")
    run = run_of("cluster: {nodes: 2}\nrun: env; ssh n2 env", backend=backend)
    assert run.outcome == "fixed", details(run)
    assert b"leak" not in msgspec.json.encode(run)
    assert {"PATH", "HWLOC_XMLFILE", "MPIBED_SERIES"} <= run.environment.keys()


@BACKENDS
def test_a_passed_value_reaches_every_node_and_no_report(backend):
    need(backend)
    run = run_of(
        """
        cluster: {nodes: 2}
        run: ssh n2 'echo "got $TOKEN" | tee /dev/stderr'; mpirun -n 1 --mca a_b "$TOKEN" env
        expect: {stdout: {matches: "^got sword.*71$"}}
        """,
        backend=backend,
        env={"TOKEN": "swordfish-71"},
    )
    assert run.outcome == "fixed", details(run)
    assert b"swordfish" not in msgspec.json.encode(run)
    assert run.rerun.endswith("--env TOKEN")


@pytest.mark.parametrize("backend", ["local", "namespaces"])
@pytest.mark.parametrize("tool", ["oshrun", "oshcc", "mpirun.mpich", "srun"])
def test_the_host_s_mpi_tools_never_answer(tmp_path, backend, tool):
    need(backend)
    (tmp_path / tool).write_text("#!/bin/sh\necho the other MPI\n")
    (tmp_path / tool).chmod(0o755)
    run = run_of(f"run: {tool} -n 1 true", backend=backend, env={"PATH": str(tmp_path)})
    assert (run.outcome, run.reason.partition(". ")[0], run.stdout) == (
        "skipped",
        f"this target has no {tool}",
        "",
    )


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_each_attempt_has_its_own_tmp(backend):
    need(backend)
    with tempfile.NamedTemporaryFile(dir="/tmp") as hosts:
        mark = Path(f"/tmp/mpibed-test-mark-{os.getpid()}")
        run = run_of(f"repeat: 2\nrun: test ! -e {hosts.name} && mkdir {mark}", backend=backend)
    assert (run.outcome, run.attempts, mark.exists()) == ("fixed", 2, False), details(run)
