"""However a run ends, and whatever breaks under it, it says why and nothing stays."""

import os
import signal
import subprocess

import pytest

from mpibed import backends, targets
from mpibed.backends import nodes as agent_nodes
from mpibed.backends.docker import engine
from mpibed.case.loading import load_case
from mpibed.runner import run_case
from tests.harness.backends.availability import need
from tests.harness.backends.driving import (
    MPIBED,
    PATIENCE,
    marked,
    marker,
    parent,
    resources_of,
    running,
    wait_until,
)

# Each rank leaves a process that is in no group of ours and ignores polite signals, then waits.
STUBBORN_JOB = """
title: a job that is still running when something happens to it
cluster: {{nodes: 2}}
files:
  prog.py: |
    import signal, subprocess
    from mpi4py import MPI
    MPI.COMM_WORLD.Barrier()
    script = "trap '' TERM HUP INT; exec -a {word} sleep 1000"
    subprocess.Popen(["bash", "-c", script], start_new_session=True)
    signal.pause()
run: mpirun --host n1,n2 python prog.py
timeout: 600
expect: {{exit: 0}}
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    word = marker()
    (tmp_path / "job.yaml").write_text(STUBBORN_JOB.format(word=word))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "job.yaml", word


def ancestors(pid, known):
    """Return the processes between `pid` and the first one that is in `known`, innermost first."""
    return [] if pid in known or pid <= 1 else [pid, *ancestors(parent(pid), known)]


def is_first_of_its_node(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("NSpid:") and line.split()[2:][-1:] == ["1"] for line in status)


def alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def processes_of(harness, word):
    """Wait for the job to be under way. Return, for each node, its processes up to the harness or engine."""
    wait_until(lambda: len(marked(word)) == 2 or harness.poll() is not None, "the job runs")
    assert harness.poll() is None, harness.stdout.read()
    return [ancestors(pid, {harness.pid}) for pid in marked(word)]


def assert_nothing_stays(backend, harness, chains, directory):
    wait_until(lambda: not any(alive(pid) for chain in chains for pid in chain), "every process is gone")
    wait_until(lambda: not list((directory / "tmp").iterdir()), "every directory is gone")
    if backend == "docker":
        with engine.connected() as client:
            wait_until(
                lambda: "container" not in resources_of(client, harness.pid), "the containers are gone"
            )
            if harness.returncode == -signal.SIGKILL:
                subprocess.run([*MPIBED, "clean", "--keep-caches"], check=True)
            wait_until(lambda: not resources_of(client, harness.pid), "the network and volume are gone")


@pytest.mark.parametrize("backend", backends.NAMES)
@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_the_harness_is_stopped_in_the_middle_of_a_job(backend, how, status, job):
    need(backend)
    case, word = job
    # A test runner in the background of a shell hands down an ignored SIGINT.
    default_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with running("run", case, "--backend", backend, preexec_fn=default_interrupt) as harness:
        chains = processes_of(harness, word)
        harness.send_signal(how)
        assert harness.wait(PATIENCE) == status
        assert_nothing_stays(backend, harness, chains, case.parent)


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_a_node_that_dies_is_an_error_that_names_it(backend, job):
    need(backend)
    case, word = job
    with running("run", case, "--backend", backend) as harness:
        chains = processes_of(harness, word)
        if backend == "docker":
            with engine.connected() as client:
                for container in client.containers.list(
                    filters={"label": "mpibed.process"}, ignore_removed=True
                ):
                    ours = container.labels["mpibed.process"].startswith(f"{harness.pid}@")
                    if ours and container.attrs["Config"]["Hostname"] == "n2":
                        container.kill()
        else:
            second = max(next(filter(is_first_of_its_node, chain)) for chain in chains)
            os.kill(second, signal.SIGKILL)
        output = harness.communicate(timeout=PATIENCE)[0]
        assert (harness.returncode, "node n2 died" in output) == (3, True), output
        assert_nothing_stays(backend, harness, chains, case.parent)


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
def test_full_storage_is_an_error_and_the_next_case_is_unharmed(backend, tmp_path, monkeypatch):
    need(backend)
    monkeypatch.setattr(agent_nodes, "STORAGE_BYTES", 16 << 20)
    worker = backends.Backends(backend)

    def outcome(script):
        path = tmp_path / "case.yaml"
        path.write_text(
            f"title: t\ncluster: {{nodes: 2}}\ntimeout: 600\nexpect: {{exit: 0}}\nrun: |\n  {script}\n"
        )
        run = run_case(load_case(path), targets.resolve("python")[0], worker)
        return run.outcome, run.reason

    try:
        assert outcome("ssh n2 'cat /dev/zero >/dev/shm/x'; sleep 1000") == (
            "error",
            "on node n2, /dev/shm is full (16 MiB)",
        )
        assert outcome("cat /dev/zero >$TMPDIR/x; true") == (
            "error",
            "on node n1, the disk that holds TMPDIR is full (16 MiB)",
        )
        result, reason = outcome("cat /dev/zero >x; true")
        assert (result, reason.partition(", ")[2]) == (
            "error",
            "the disk that holds the working directory is full (16 MiB)",
        )
        assert outcome("head -c 9000000 /dev/zero | tee x $TMPDIR/x | ssh n2 'cat >/dev/shm/x'")[0] == "fixed"
    finally:
        worker.close()
