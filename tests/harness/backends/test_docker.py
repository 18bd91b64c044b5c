"""What is particular to Docker: its containers' settings, the caches, and whose resources may be removed."""

import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from docker.errors import APIError, ImageNotFound, NotFound

from mpibed.backends.base import Interpreter
from mpibed.backends.docker import engine, image, installs, owner
from mpibed.cli import clean
from mpibed.support import errors
from tests.harness.backends.availability import need, opened
from tests.harness.backends.driving import cluster, resources_of, shell
from tests.harness.support import wait_for


@pytest.fixture
def client():
    need("docker")
    with engine.connected() as client:
        yield client


def containers(client, nodes):
    return [client.containers.get(nodes.links[node.name].container.id) for node in nodes.cluster.nodes]


def test_containers_are_confined_stay_warm_and_are_replaced_when_they_die(client):
    with opened("docker") as backend:
        with backend.start(cluster("nodes: 2")) as nodes:
            first = containers(client, nodes)
            shell(nodes, "touch /tmp/x /var/tmp/x; ! touch /opt/mpibed/installs/x")
        for container in first:
            assert not container.attrs["HostConfig"]["Privileged"]
            assert {mount["Type"] for mount in container.attrs["Mounts"]} == {"volume"}
            networks = container.attrs["NetworkSettings"]["Networks"]
            assert [client.networks.get(name).attrs["Internal"] for name in networks] == [True]

        first[1].kill()
        with backend.start(cluster("{nodes: 2, nics: {ib0: {}}}")) as nodes:
            second = containers(client, nodes)
            assert shell(nodes, "find /tmp /var/tmp -mindepth 1; ssh n2 hostname") == ["n2"]
        assert [old.id == new.id for old, new in zip(first, second, strict=True)] == [True, False]
    assert not {each["Id"] for each in client.api.containers(all=True)} & {each.id for each in first + second}
    assert not client.networks.list(names=list(networks))


def test_not_even_root_has_sys_admin_and_any_subnet_will_do():
    with opened("docker") as backend:
        layout = cluster("{nodes: 2, user: root, nics: {eth0: {subnet: 198.18.0.0/15}}}")
        with backend.start(layout) as nodes:
            masks = shell(nodes, "grep -h ^Cap /proc/1/status /proc/self/status | cut -f2")
            assert {int(mask, 16) >> 21 & 1 for mask in masks} == {0}
            assert "refused" in shell(nodes, "(: </dev/tcp/n2/9) 2>&1 || true")[0]


def test_workers_upload_an_install_once_and_recover_from_an_interrupted_upload(client, tmp_path, monkeypatch):
    (tmp_path / "install").mkdir()
    (tmp_path / "install" / "module.py").write_text(f"token = {uuid.uuid4().hex!r}\n")
    upload = installs._upload

    def half_an_upload(*arguments):
        upload(*arguments)
        raise OSError(28, "No space left on device")

    with opened("docker") as one, opened("docker") as two:
        with one.start(cluster("nodes: 1")) as nodes:
            monkeypatch.setattr(installs, "_upload", half_an_upload)
            with pytest.raises(
                errors.TestbedError, match=r"could not copy .*install to the nodes: No space left"
            ):
                nodes.share(tmp_path / "install")
        monkeypatch.setattr(installs, "_upload", counted := Mock(wraps=upload))

        def use(backend):
            with backend.start(cluster("nodes: 1")) as nodes:
                path = nodes.share(tmp_path / "install")
                return path, shell(nodes, f"ls {path}")

        with ThreadPoolExecutor() as threads:
            first, second = threads.map(use, (one, two))
        assert (first, first[1], counted.call_count) == (second, ["__pycache__", "module.py"], 1)
        with one.start(cluster("{nodes: 1, user: root}")) as nodes:
            shell(nodes, f"rm -r /var/lib/mpibed/{first[0].parent.name}*")


def test_an_install_is_named_by_its_content(tmp_path):
    def key(name, text="same", mode=0o644):
        (tmp_path / name / "lib/__pycache__").mkdir(parents=True)
        (tmp_path / name / "lib/__pycache__/x.pyc").write_text(name)
        (tmp_path / name / "lib/file").write_text(text)
        (tmp_path / name / "lib/file").chmod(mode)
        return installs.content_key([tmp_path / name / "lib"])

    assert key("a") == key("b")
    assert len({key("c"), key("d", text="Same"), key("e", mode=0o755)}) == 3


def test_nodes_with_another_python_get_wheels_of_their_own(tmp_path, monkeypatch):
    for name in ("numpy", "numpy.libs", "bin"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(installs, "install_wheels", wheels := Mock(return_value=tmp_path))
    other = Interpreter("python3", (3, 11), "riscv64")
    assert installs.numpy_for(other) == [tmp_path / "numpy", tmp_path / "numpy.libs"]
    assert wheels.call_args.args[0] == other


def test_the_node_image_is_built_once_per_recipe_with_progress(client, tmp_path, monkeypatch, capsys):
    usual = image.node_image(client)
    recipe = (image.bundled("images") / "Dockerfile").read_text()
    monkeypatch.setattr(image, "bundled", lambda _: tmp_path)
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path))
    (tmp_path / "Dockerfile").write_text(f"{recipe}\nLABEL test={uuid.uuid4()}\n")
    capsys.readouterr()
    tag = image.node_image(client)
    try:
        assert tag != usual
        assert f"building the node image {tag}" in capsys.readouterr().err
        assert (image.node_image(client), capsys.readouterr().err) == (tag, "")
    finally:
        client.images.remove(tag)
    (tmp_path / "Dockerfile").write_text(f"{recipe}\nCOPY absent /\n")
    with pytest.raises(errors.TestbedError, match=r"cannot build the node image on .*absent"):
        image.node_image(client)


def test_only_the_default_base_is_pulled(monkeypatch):
    offline = Mock()
    offline.images.get.side_effect = ImageNotFound("absent")
    offline.images.pull.side_effect = APIError("500", explanation="no route to the registry")
    monkeypatch.setenv("MPIBED_BASE_IMAGE", "mine:1")
    with pytest.raises(errors.TestbedError, match="has no image mine:1"):
        image.base_image(offline)
    offline.images.pull.assert_not_called()
    monkeypatch.delenv("MPIBED_BASE_IMAGE")
    with pytest.raises(
        errors.TestbedError, match=r"python:3\.11-slim: no route to the registry.*make base-image"
    ):
        image.base_image(offline)


def test_clean_removes_only_what_this_users_dead_runs_left(client, tmp_path, monkeypatch):
    tag = image.node_image(client)
    me = uuid.uuid4().hex  # so that the caches which go are this test's own
    monkeypatch.setattr(owner, "user", lambda: me)
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path))
    (tmp_path / "openmpi/5.0.3").mkdir(parents=True)
    (tmp_path / "not ours").touch()
    ended = subprocess.run(
        [sys.executable, "-c", "import os; print(os.getpid())"], capture_output=True, text=True
    )
    dead = {owner.USER_LABEL: me, owner.PROCESS_LABEL: ended.stdout.strip()}

    def remove(resource):
        with suppress(NotFound):
            resource.remove()

    def create(kind, *arguments, **options):
        resource = getattr(client, kind).create(*arguments, **options)
        stack.callback(remove, resource)
        return resource

    def exists(resource):
        with suppress(NotFound):
            resource.reload()
            return True
        return False

    with ExitStack() as stack:
        network = {"internal": True, "options": {"com.docker.network.bridge.inhibit_ipv4": "true"}}
        going = [
            create("containers", tag, "true", labels=dead, network_mode="none"),
            create("networks", f"dead-{me}", labels=dead, **network),
            create("volumes", labels=dead),
            create("volumes", labels={**dead, owner.PROCESS_LABEL: f"{os.getpid()}@1"}),  # its id was reused
        ]
        live = create("networks", f"live-{me}", labels=owner.labels(), **network)
        cache = create("volumes", labels=owner.cache_labels())
        staying = [create("volumes", labels={**dead, owner.USER_LABEL: "someone else"}), create("volumes")]

        result = CliRunner().invoke(clean.command, ["--keep-caches"])
        assert (result.output.count("removed"), [exists(each) for each in going]) == (4, [False] * 4)
        assert (tmp_path / "openmpi").exists()
        assert "a run is using" in CliRunner().invoke(clean.command).output
        assert all(map(exists, [live, cache, *staying]))
        live.remove()
        assert CliRunner().invoke(clean.command).output == f"removed volume {cache.name}\n"
        assert CliRunner().invoke(clean.command).output == "nothing to remove\n"
        assert all(map(exists, staying))
        assert [(tmp_path / name).exists() for name in ("openmpi", "not ours")] == [False, True]


def test_the_next_run_sweeps_up_after_a_killed_one(client):
    program = """
import os
from mpibed import backends, cluster
from mpibed.cluster.spec import ClusterSpec
with backends.create("docker").start(cluster.resolve(ClusterSpec())) as nodes:
    nodes.get(nodes.trace)
    nodes.links["n1"].container.pause()  # so that it cannot remove itself
    os.kill(os.getpid(), 9)
"""
    with subprocess.Popen([sys.executable, "-c", program]) as killed:
        assert killed.wait() == -9
    with opened("docker") as backend, backend.start(cluster("nodes: 1")):
        wait_for(lambda: not resources_of(client, killed.pid))


def test_a_run_that_goes_well_leaves_no_complaint_at_exit(tmp_path, mpibed):
    need("docker")
    (tmp_path / "case.yaml").write_text("title: t\nrun: 'true'\nexpect: {}\n")
    # Before Python 3.13, only the development mode shows a stream that fails to close.
    done = mpibed("run", "case.yaml", "--backend", "docker", PYTHONDEVMODE="1")
    assert (done.returncode, "Exception ignored" in done.stderr) == (0, False), done.stderr
