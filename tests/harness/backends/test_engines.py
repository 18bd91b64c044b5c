"""Engines other than this machine's: finding them, and passing over those that cannot run a node."""

import base64
import hashlib
import json
import os
from contextlib import closing

import pytest

from mpibed import backends
from mpibed.backends.docker import engine, image, pool
from mpibed.backends.namespaces import NamespacesBackend
from mpibed.support.errors import TestbedError as Failure
from tests.harness.backends.availability import need
from tests.harness.backends.driving import cluster
from tests.harness.backends.fake_engine import REFUSAL, VERSION, asked, fake_engine
from tests.harness.support import PASSING, invoke, runs_in, write_cases

ABSENT = 404, {"message": "No such image"}


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """Return the folder of Docker's settings, for a user who has none yet, and no engine."""
    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG", "MPIBED_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPIBED_BASE_IMAGE", raising=False)
    monkeypatch.setattr(engine, "_SYSTEM_SOCKET", str(tmp_path / "none.sock"))
    return tmp_path


@pytest.fixture
def no_namespaces(monkeypatch):
    monkeypatch.setattr(NamespacesBackend, "unavailable", lambda self: "forbidden")


@pytest.mark.parametrize(
    ("replies", "why"),
    [
        ({}, REFUSAL),
        ({"GET /version": (200, VERSION | {"Os": "windows"})}, "runs windows containers"),
        ({"GET /version": (200, VERSION | {"Version": "1.13.1", "ApiVersion": "1.26"})}, "1.13.1 is too old"),
        ({"POST /networks/create": (403, {"message": "denied by plugin"})}, "denied by plugin"),
        ({"POST /volumes/create": (500, {"message": "no tmpfs here"})}, "no tmpfs here"),
    ],
)
def test_auto_passes_over_an_engine_that_cannot_run_a_node(
    replies, why, settings, no_namespaces, monkeypatch
):
    cases = write_cases(settings / "cases", a=PASSING, b=PASSING)
    with fake_engine(replies) as server:
        monkeypatch.setenv("DOCKER_HOST", server.host)
        done = invoke("run", cases, "-n", "2", "--json", settings / "out.json")
        assert (done.exit_code, done.output.count(why)) == (0, 1), done.output
        assert {run["backend"] for run in runs_in(settings / "out.json")} == {"local"}

        named = invoke("run", cases, "--backend", "docker")
        assert (named.exit_code, " ".join(named.output.split()).count(why)) == (3, 1), named.output
        doctor = invoke("doctor").output
        assert why in doctor
        assert doctor.endswith("auto starts with local.\n")


def test_auto_passes_over_a_kernel_without_vxlan(no_namespaces, monkeypatch, capsys):
    need("docker")
    # The kernel answers a kind of device that it does not know as it would VXLAN without the module.
    without = (
        "from agent import system; run = system.run_batch; system.run_batch = lambda program, lines: "
        "run(program, [line.replace('type vxlan', 'type vxlan0').split(' id ')[0] for line in lines]); main()"
    )
    monkeypatch.setattr(pool, "_AGENT", pool._AGENT.replace("main()", without))
    with closing(backends.Backends()) as auto:
        assert auto.choose(lambda backend: None).name == "local"
    assert "modprobe vxlan" in capsys.readouterr().err


def test_the_container_of_the_probe_serves_the_first_case(monkeypatch):
    need("docker")
    started, start = [], pool.Pool._start
    monkeypatch.setattr(
        pool.Pool, "_start", lambda self, name, fit: (started.append(name), start(self, name, fit))
    )
    with closing(backends.Backends("docker")) as worker:
        backend = worker.choose(lambda backend: None)
        assert started == ["n1"]
        with backend.start(cluster("nodes: 2")):
            assert started == ["n1", "n2"]


def test_a_subnet_that_podman_says_is_taken_is_not_the_last_one_tried(settings, monkeypatch):
    def create(server):
        taken = 500, {"message": "subnet 198.18.0.0/23 is already used on the host or by another config"}
        return taken if len(asked(server, "POST /networks/create")) < 3 else (201, {"Id": "1"})

    with fake_engine({"POST /networks/create": create}) as server:
        monkeypatch.setenv("DOCKER_HOST", server.host)
        assert REFUSAL in backends.create("docker").unavailable()
        assert sum(request.startswith("DELETE /networks/") for request, _ in server.requests) == 1


@pytest.mark.parametrize(
    ("helper", "user"),
    [
        (None, None),
        ("exit 1", None),
        ("echo locked", None),
        ("""echo '{"Username":"u","Secret":"s"}'""", "u"),
    ],
)
@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
def test_public_images_need_no_credential_helper(key, helper, user, settings, monkeypatch):
    value = "ours" if key == "credsStore" else {"https://index.docker.io/v1/": "ours"}
    (settings / "config.json").write_text(json.dumps({key: value}))
    if helper:
        (settings / "docker-credential-ours").write_text(f"#!/bin/sh\n{helper}\n")
        (settings / "docker-credential-ours").chmod(0o755)
        monkeypatch.setenv("PATH", f"{settings}:{os.environ['PATH']}")

    def base(server):
        return (200, {"Id": "sha256:1"}) if asked(server, "POST /images/create") else ABSENT

    replies = {
        "GET /images/python.*": base,
        "GET /images/.*": ABSENT,
        "POST /(images/create|build)": (200, {}),
    }
    with fake_engine(replies) as server:
        monkeypatch.setenv("DOCKER_HOST", server.host)
        with engine.connected() as client:
            assert image.node_image(client).startswith("mpibed-node:")
    (pull,), (build,) = asked(server, "POST /images/create"), asked(server, "POST /build")
    assert json.loads(base64.urlsafe_b64decode(pull["X-Registry-Auth"])).get("Username") == user
    assert not any(json.loads(base64.urlsafe_b64decode(build["X-Registry-Config"])).values())


def test_a_user_s_image_is_pulled_if_need_be_and_must_fit_the_engine(monkeypatch):
    def mine(server):
        pulled = asked(server, "POST /images/create")
        return (200, {"Id": "sha256:7", "Architecture": "amd64"}) if pulled else ABSENT

    answers = [(200, {"status": "Pull complete"}), (404, {"message": "access denied"})]
    replies = {
        "GET /images/mine.*": mine,
        "GET /images/arm.*": (200, {"Id": "sha256:8", "Architecture": "arm64"}),
        "GET /images/.*": ABSENT,
        "POST /images/create": lambda _: answers.pop(0),
    }
    with fake_engine(replies) as server:
        monkeypatch.setenv("DOCKER_HOST", server.host)
        with engine.connected() as client:
            assert [image.users_image(client, "mine") for _ in range(2)] == ["sha256:7"] * 2
            with pytest.raises(Failure, match="no image other, and cannot pull it: access denied"):
                image.users_image(client, "other")
            with pytest.raises(Failure, match="is for arm64, and the engine runs amd64"):
                image.users_image(client, "arm")


def write_context(settings, name, host):
    folder = settings / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest()
    folder.mkdir(parents=True)
    endpoints = {"docker": {"Host": host, "SkipTLSVerify": False}}
    (folder / "meta.json").write_text(json.dumps({"Name": name, "Metadata": {}, "Endpoints": endpoints}))
    return folder / "meta.json"


@pytest.mark.parametrize("way", ["DOCKER_HOST", "DOCKER_CONTEXT", "currentContext", "rootless", "podman"])
def test_the_engine_is_found_and_the_environment_stays_as_it_was(way, settings, monkeypatch):
    with fake_engine() as server:
        write_context(settings, "desktop-linux", server.host)
        write_context(settings, "other", f"unix://{server.folder}/none.sock")
        current = {"currentContext": "desktop-linux", "rootless": "default", "podman": "default"}
        (settings / "config.json").write_text(json.dumps({"currentContext": current.get(way, "other")}))
        if way.startswith("DOCKER"):
            monkeypatch.setenv(way, server.host if way == "DOCKER_HOST" else "desktop-linux")
        elif way == "rootless":
            monkeypatch.setenv("XDG_RUNTIME_DIR", server.folder)
        elif way == "podman":
            monkeypatch.setenv("XDG_RUNTIME_DIR", server.folder)
            os.mkdir(f"{server.folder}/podman")
            os.rename(server.server_address, f"{server.folder}/podman/podman.sock")
        before = dict(os.environ)
        with engine.connected() as client:
            assert client.version() == VERSION
        assert os.environ == before


def test_a_context_that_is_missing_or_damaged_is_named(settings, monkeypatch):
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(Failure, match="Docker context gone"):
        engine.connect()
    write_context(settings, "gone", "").write_text("{")
    with pytest.raises(Failure, match="Docker context gone"):
        engine.connect()


def test_a_podman_that_takes_size_for_a_disk_quota_gets_a_count_of_pages(settings, monkeypatch):
    def create(server):
        if b"size=" not in server.body:
            return 201, {}
        words = "volume options size and inodes not supported. Filesystem does not support Project Quota"
        return 500, {"message": words}

    with fake_engine({"POST /volumes/create": create}) as server:
        monkeypatch.setenv("DOCKER_HOST", server.host)
        assert REFUSAL in backends.create("docker").unavailable()
