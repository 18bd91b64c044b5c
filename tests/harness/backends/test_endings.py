"""However a run ends, and whatever breaks under it, it says why and nothing stays."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from mpibed import backends, targets
from mpibed.backends.base import agent_nodes as agent_nodes
from mpibed.backends.docker import engine
from mpibed.case.loading import load_case
from mpibed.running.cases import run_case
from tests.harness.backends.availability import need
from tests.harness.backends.driving import marked, marker, parent, resources_of, running
from tests.harness.backends.held import PHASES, write_case
from tests.harness.support import MPIBED, PASSING, PATIENCE, is_alive, runs_in, wait_for, write_cases


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Give a harness that has finished one case and is held in a phase of the next, and its processes."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))

    @contextmanager
    def hold(backend, phase):
        need(backend)
        word, cases = marker(), write_cases(tmp_path / "cases", a=PASSING)
        write_case(cases / "b.yaml", phase, word)
        arguments = ["run", cases, "--backend", backend, "--json", tmp_path / "r.json"]
        with running(*arguments) as harness:
            chains = processes_of(harness, word)
            wait_for(lambda: outcomes(tmp_path))
            yield harness, chains
            assert_nothing_stays(backend, harness, chains, tmp_path)

    return hold


def outcomes(directory):
    return [run["outcome"] for run in runs_in(directory / "r.json")]


def ancestors(pid, known):
    """Return the processes between `pid` and the first one that is in `known`, innermost first."""
    return [] if pid in known or pid <= 1 else [pid, *ancestors(parent(pid), known)]


def is_first_of_its_node(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("NSpid:") and line.split()[2:][-1:] == ["1"] for line in status)


def processes_of(harness, word):
    """Wait for the job to be under way. Return, for each node, its processes up to the harness or engine."""
    wait_for(lambda: len(marked(word)) == 2 or harness.poll() is not None)
    assert harness.poll() is None, harness.stdout.read()
    return [ancestors(pid, {harness.pid}) for pid in marked(word)]


def assert_nothing_stays(backend, harness, chains, directory):
    wait_for(lambda: not any(is_alive(pid) for chain in chains for pid in chain))
    wait_for(lambda: not list((directory / "tmp").iterdir()))
    if backend == "docker":
        with engine.connected() as client:
            wait_for(lambda: "container" not in resources_of(client, harness.pid))
            if harness.returncode == -signal.SIGKILL:
                subprocess.run([*MPIBED, "clean", "--keep-caches"], check=True)
            wait_for(lambda: not resources_of(client, harness.pid))


def kill_second_node(backend, harness, chains):
    if backend == "namespaces":
        os.kill(max(next(filter(is_first_of_its_node, chain)) for chain in chains), signal.SIGKILL)
        return
    with engine.connected() as client:
        for container in client.containers.list(filters={"label": "mpibed.process"}, ignore_removed=True):
            ours = container.labels["mpibed.process"].startswith(f"{harness.pid}@")
            if ours and container.attrs["Config"]["Hostname"] == "n2":
                container.kill()


@pytest.mark.parametrize("backend", backends.names())
@pytest.mark.parametrize(
    ("how", "phase"), [(signal.SIGINT, "message"), *((signal.SIGKILL, phase) for phase in PHASES)]
)
def test_the_harness_is_stopped_in_the_middle_of_a_job(backend, how, phase, held, tmp_path):
    with held(backend, phase) as (harness, _):
        harness.send_signal(how)
        assert harness.wait(PATIENCE) == (130 if how == signal.SIGINT else -how)
    assert outcomes(tmp_path) == ["fixed"]


@pytest.mark.parametrize("backend", ["namespaces", "docker"])
@pytest.mark.parametrize("phase", PHASES)
def test_a_node_that_dies_is_an_error_that_names_it(backend, phase, held, tmp_path):
    with held(backend, phase) as (harness, chains):
        kill_second_node(backend, harness, chains)
        output = harness.communicate(timeout=PATIENCE)[0]
        assert (harness.returncode, "node n2 died" in output) == (3, True), output
    assert outcomes(tmp_path) == ["fixed", "error"]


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


@pytest.mark.parametrize("variable", ["MPIBED_SHM", "TMPDIR"])
def test_full_storage_on_local_is_an_error_at_once(variable, tmp_path):
    """A mount namespace gives this harness alone a small /dev/shm and a small disk."""
    need("namespaces")
    filler = f"title: t\nrun: cat /dev/zero >${variable}/x; sleep 1000\ntimeout: 600\n"
    cases = write_cases(tmp_path / "cases", a=filler + "symptom: {hang: true}\nexpect: {}", b=PASSING)
    (small := tmp_path / "small").mkdir()
    script = """
        for each in /dev/shm "$TMPDIR"; do mount -t tmpfs -o size=4m tmpfs "$each" || exit; done
        "$@"
        find /dev/shm "$TMPDIR" -mindepth 1 -printf 'left behind: %p\\n'
    """
    harness = [*MPIBED, "run", cases, "--backend=local", "--json", tmp_path / "r.json"]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *harness],
        env=os.environ | {"TMPDIR": str(small)},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert outcomes(tmp_path) == ["error", "fixed"], done.stdout + done.stderr
    assert f"no space is left on {small if variable == 'TMPDIR' else '/dev/shm'}" in done.stdout
    assert "left behind" not in done.stdout
