"""A back end that does not work here says why and what to do, once, with exit code 3."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mpibed import backends
from mpibed.backends.base import agent
from mpibed.backends.base.agent import system
from mpibed.backends.namespaces import how_to_allow
from mpibed.support import errors
from tests.harness.backends.availability import missing, need, opened
from tests.harness.backends.driving import cluster
from tests.harness.support import MPIBED, PATIENCE, invoke, runs_in


@pytest.fixture
def cases(tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.yaml").write_text("title: t\nrun: 'true'\nexpect: {exit: 0}\n")
    return tmp_path


@pytest.fixture
def no_engine(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}


def without_namespaces(*arguments, env=()):
    """Run mpibed inside a user namespace of our own that allows no further ones."""
    need("namespaces")
    if not shutil.which("unshare"):
        missing("the program unshare is missing")
    forbid = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "sh"]
    environment = {**os.environ, **dict(env)}
    return subprocess.run(
        [*forbid, *MPIBED, *arguments], capture_output=True, text=True, timeout=PATIENCE, env=environment
    )


def assert_one_message(done, *phrases):
    output = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 3, output
    assert [output.count(phrase) for phrase in phrases] == [1] * len(phrases), output
    assert "Traceback" not in output


def test_an_unreachable_engine(cases, no_engine, mpibed):
    for arguments in (["run", cases, "--backend", "docker"], ["exec", "--backend", "docker", "--", "true"]):
        assert_one_message(mpibed(*arguments, **no_engine), "cannot reach the Docker engine", "none.sock")
    assert_one_message(mpibed("exec", "--backend", "docker", "true", DOCKER_HOST="what://"), "cannot reach")


def test_probing_an_absent_engine_leaves_no_socket_to_warn_of(no_engine, monkeypatch, recwarn):
    monkeypatch.setenv("DOCKER_HOST", no_engine["DOCKER_HOST"])
    assert "cannot reach" in backends.create("docker").unavailable()
    gc.collect()
    assert not [each for each in recwarn if each.category is ResourceWarning]


def test_a_missing_image(cases, mpibed):
    need("docker")
    done = mpibed("run", cases, "--backend", "docker", MPIBED_BASE_IMAGE="mpibed-absent:local")
    assert_one_message(done, "has no image mpibed-absent:local", "make base-image")


def test_forbidden_namespaces(cases):
    done = without_namespaces("run", cases, "--backend", "namespaces")
    assert_one_message(done, "cannot create user namespaces", "sysctl -w user.max_user_namespaces=")


def test_auto_moves_on_and_doctor_says_why(cases, no_engine):
    done = without_namespaces("run", cases, "--json", cases / "out.json", env=no_engine)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {run["backend"] for run in runs_in(cases / "out.json")} == {"local"}

    said = without_namespaces("doctor", env=no_engine)
    lines = {line.split()[0]: line.split(None, 2)[1:] for line in said.stdout.splitlines() if line}
    assert [lines[name][0] for name in ("namespaces", "docker", "local")] == ["no", "no", "ok"]
    assert "sudo sysctl" in lines["namespaces"][1]
    assert "DOCKER_HOST" in lines["docker"][1]
    assert (said.returncode, said.stdout.splitlines()[-1]) == (0, "The back end auto starts with local.")


def test_doctor_with_no_back_end_at_all(no_engine, monkeypatch):
    for name in backends.names():
        monkeypatch.setattr(type(backends.create(name)), "unavailable", lambda self: "forbidden")
    monkeypatch.setenv("DOCKER_HOST", no_engine["DOCKER_HOST"])
    assert invoke("doctor").output.endswith("No back end works here.\n")


def test_namespaces_refuse_an_installation_that_the_nodes_would_not_see(monkeypatch):
    with opened("namespaces") as backend:
        with backend.start(cluster("nodes: 1")) as nodes:
            assert str(nodes.share(Path("/run/user/1/cache"))) == "/run/user/1/cache"
            with pytest.raises(errors.TestbedError, match="cannot see /dev/shm/cache"):
                nodes.share(Path("/dev/shm/cache"))
        monkeypatch.setattr(sys, "prefix", "/run/venv")
        assert "cannot see /run/venv" in backend.unavailable()


@pytest.mark.parametrize(
    ("file", "text", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "unprivileged_userns=0"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "-w kernel.unprivileged_userns_clone=1"),
        ("proc/sys/kernel/unprivileged_userns_clone", "1\n", "a kernel with user namespaces"),
        (".dockerenv", "", "seccomp=unconfined"),
    ],
)
def test_the_advice_fits_the_system(tmp_path, file, text, advice):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(text)
    assert advice in how_to_allow(tmp_path)


def test_a_python_without_memfd_create_can_set_up_a_node(monkeypatch):
    need("namespaces")
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setenv("PATH", agent.SYSTEM_PATH)
    with pytest.raises(OSError, match="absent0"):
        system.run_batch("ip", ["link show lo", "link show absent0"])
